"""A plugin's summary and parameters, indexed by its source so that reading them imports nothing."""

import json
from inspect import getdoc

from pydantic import BaseModel

from ..errors import BenchError
from ..interface.attack import Attack
from ..interface.base import Plugin
from ..interface.defense import Defense
from ..interface.metric import AnyMetric
from ..keys import key_of
from ..registry import points
from ..registry.blame import running
from ..registry.loading import load
from ..store.store import Store
from .outside import code_of

INTERFACES: dict[points.Kind, type[Plugin]] = {
    "attack": Attack,
    "defense": Defense,
    "metric": AnyMetric,
}


class Parameter(BaseModel):
    default: str | None
    """As JSON, or None if the parameter is required."""
    help: str | None


class Schema(BaseModel):
    summary: str
    parameters: dict[str, Parameter]


def schema_of(kind: points.Kind, point: points.Point, store: Store) -> Schema:
    index = store.shelf("index", "schemas", "parameter schemas")
    name = key_of(point.value, code_of(point, store))
    return Schema.model_validate(index.remember(name, lambda: _read(kind, point).model_dump()))


def plugin_class(kind: points.Kind, point: points.Point) -> type[Plugin]:
    loaded = load(point)
    if not (isinstance(loaded, type) and issubclass(loaded, INTERFACES[kind])):
        raise BenchError(f"{point.value} must subclass bench.{kind.title()}.")
    return loaded


def _read(kind: points.Kind, point: points.Point) -> Schema:
    cls = plugin_class(kind, point)
    parameters = {}
    for name, field in cls.model_fields.items():
        with running(f"The {kind} {point.name}"):
            default = json.dumps(field.get_default(call_default_factory=True), default=str)
        parameters[field.alias or name] = Parameter(
            default=None if field.is_required() else default, help=field.description
        )
    summary = (getdoc(cls) or "").partition("\n")[0] if cls.__doc__ else ""
    return Schema(summary=summary, parameters=parameters)

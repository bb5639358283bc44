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
from ..registry.source import code_digest
from ..store.store import Store

INTERFACES: dict[points.Kind, type[Plugin]] = {
    "attack": Attack,
    "defense": Defense,
    "metric": AnyMetric,
}

_code_at_import: dict[str, str] = {}


class Parameter(BaseModel):
    default: str | None
    """As JSON, or None if the parameter is required."""
    help: str | None


class Schema(BaseModel):
    summary: str
    parameters: dict[str, Parameter]


def schema_of(kind: points.Kind, point: points.Point, store: Store) -> Schema:
    index = store.shelf("index", "schemas", "parameter schemas")
    name = key_of(point.value, code_digest(point))
    return Schema.model_validate(index.remember(name, lambda: _read(kind, point).model_dump()))


def plugin_class(kind: points.Kind, point: points.Point) -> type[Plugin]:
    code = code_digest(point)
    loaded = points.load(point)
    if _code_at_import.setdefault(point.module, code) != code:
        raise BenchError(f"{point.name} was edited after it was imported. Restart Python.")
    if not (isinstance(loaded, type) and issubclass(loaded, INTERFACES[kind])):
        raise BenchError(f"{point.value} must subclass bench.{kind.title()}.")
    return loaded


def _read(kind: points.Kind, point: points.Point) -> Schema:
    cls = plugin_class(kind, point)
    parameters = {}
    for name, field in cls.model_fields.items():
        default = json.dumps(field.get_default(call_default_factory=True), default=str)
        parameters[field.alias or name] = Parameter(
            default=None if field.is_required() else default, help=field.description
        )
    summary = (getdoc(cls) or "").partition("\n")[0] if cls.__doc__ else ""
    return Schema(summary=summary, parameters=parameters)

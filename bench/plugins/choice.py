"""From what the user typed, or passed in Python, to a plugin with its parameters set."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import ValidationError

from ..errors import BenchError, UnsupportedError, invalid
from ..keys import key_of
from ..output.progress import notify
from ..store.store import Store
from ..tasks.schema import Task
from . import registry
from .base import Plugin
from .description import Description, describe
from .schema import INTERFACES, plugin_class, schema_of
from .source import code_digest
from .spec import Spec

if TYPE_CHECKING:
    from .chain import Chain

Live = TypeVar("Live", covariant=True)
Labelled = TypeVar("Labelled", "Choice", "Chain")


@dataclass(frozen=True)
class Keyed(Generic[Live]):
    """A live object with a name to cache it under. Change the key whenever the object changes."""

    value: Live
    key: str


@dataclass(frozen=True)
class Choice:
    kind: registry.Kind
    label: str
    description: Description
    code: str | None
    """Stands for the source code in keys. Built-ins declare a version instead."""
    plugin: Callable[[], Any]
    """Imports and builds the plugin. A fully cached run never calls it."""
    point: registry.Point | None = None
    by_name: bool = True

    @property
    def identity(self) -> str:
        return key_of(self.description.step.model_dump(), self.code)


def choose_all(
    kind: registry.Kind, wanted: Sequence[str | Plugin | Keyed[Plugin]], task: Task, store: Store
) -> list[Choice]:
    """Each distinct plugin once, in order. `all` leaves out what cannot run, and says so."""
    choices: list[Choice | None] = []
    for item in wanted:
        for choice in (
            everything(kind, task, store) if item == "all" else [choose(kind, item, task, store)]
        ):
            choices += [control_of(choice, task, store), choice]
    return distinct(filter(None, choices))


def distinct(choices: Iterable[Labelled]) -> list[Labelled]:
    """One for each identity. Live objects that differ but look alike get numbered labels."""
    chosen: dict[str, Labelled] = {}
    seen: Counter[str] = Counter()
    for choice in choices:
        if choice.identity not in chosen:
            seen[choice.label] += 1
            number = f" #{seen[choice.label]}" if seen[choice.label] > 1 else ""
            chosen[choice.identity] = replace(choice, label=choice.label + number)
    return list(chosen.values())


def choose(
    kind: registry.Kind, item: str | Plugin | Keyed[Plugin], task: Task | None, store: Store
) -> Choice:
    if isinstance(item, str):
        choice = _named(kind, Spec.parse(item), task, store)
    else:
        choice = _live(kind, item, task, store)
    if task and (reason := choice.description.unsupported):
        raise UnsupportedError(f"The {kind} {choice.label} cannot run on {task.name}: {reason}.")
    return choice


def control_of(attack: Choice, task: Task, store: Store) -> Choice | None:
    """The unattacked counterpart that an attack asks to be shown beside."""
    if (changes := attack.description.terms.control) is None:
        return None
    return replace(with_params(attack, changes, task, store), by_name=attack.by_name)


def with_params(choice: Choice, changes: dict[str, str], task: Task | None, store: Store) -> Choice:
    """The same plugin with some of its parameters changed."""
    if choice.point:
        spec = Spec.parse(choice.label)
        return _named(choice.kind, Spec(spec.name, spec.params | changes), task, store)
    plugin = choice.plugin()
    changed = plugin.model_validate(plugin.model_dump() | changes)
    return _live(choice.kind, Keyed(changed, str(choice.code)), task, store)


def everything(kind: registry.Kind, task: Task | None, store: Store) -> list[Choice]:
    choices = []
    for name in registry.installed(kind):
        try:
            choices.append(replace(choose(kind, name, task, store), by_name=False))
        except BenchError as error:
            notify(f"Leaving out {name}. {error}")
        except Exception as error:  # One faulty plugin must not stop the others.
            notify(f"Leaving out {name}. It raised {type(error).__name__}: {error}.")
    return choices


def _named(kind: registry.Kind, spec: Spec, task: Task | None, store: Store) -> Choice:
    point = registry.find(kind, spec.name)
    for message in (message for name, message in registry.displaced(kind) if name == spec.name):
        notify(message)
    params = getattr(task, f"{kind}s", {}).get(spec.name, {}) | spec.params
    code = code_digest(point)
    parameters = schema_of(kind, point, store).parameters
    Spec(spec.name, params).allow_only(parameters)
    for name, parameter in parameters.items():
        if parameter.default is None and name not in params:
            raise BenchError(f"The {kind} {spec.name} needs a {name}: {spec.name}:{name}=...")

    @cache
    def plugin() -> Plugin:
        try:
            return plugin_class(kind, point).model_validate(params)
        except ValidationError as error:
            raise invalid(f"The {kind} {spec.name}", error) from None

    index = store.shelf("index", "plugins", "plugin descriptions")
    name = key_of(point.value, code, spec.name, spec.params, task and task.model_dump(mode="json"))
    entry = index.get(name)
    if not entry or any(store.content(Path(f)) != h for f, h in entry.record["files"].items()):
        entry = index.replace(name, describe(plugin(), task, store).model_dump(mode="json"))
    keyed_by = None if registry.is_built_in(point) else key_of(point.value, code)
    return Choice(
        kind, str(spec), Description.model_validate(entry.record), keyed_by, plugin, point
    )


def _live(
    kind: registry.Kind, item: Plugin | Keyed[Plugin], task: Task | None, store: Store
) -> Choice:
    plugin = item.value if isinstance(item, Keyed) else item
    if not isinstance(plugin, INTERFACES[kind]):
        raise BenchError(f"Give a name or an instance of bench.{kind.title()}, not {plugin!r:.80}.")
    # Nothing shows what a live object depends on, so without a key it never meets old results.
    code = item.key if isinstance(item, Keyed) else uuid.uuid4().hex
    changed = plugin.model_dump(exclude_defaults=True)
    label = Spec(type(plugin).__name__, {key: str(value) for key, value in changed.items()})
    return Choice(kind, str(label), describe(plugin, task, store), code, lambda: plugin)

"""From what the user typed, or passed in Python, to a plugin with its parameters set."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import BenchError, UnsupportedError, blaming, unknown
from ..interface.base import Plugin
from ..keys import key_of
from ..progress import notify
from ..registry import points
from ..registry.blame import described, running
from ..registry.points import Kind
from ..registry.spec import Spec
from ..store.store import Store
from ..tasks.schema import Task
from .choice import Chain, Choice, Keyed, distinct, links_of
from .description import Description, describe
from .outside import code_of
from .schema import INTERFACES, plugin_class, schema_of

Named = str | Plugin | Keyed[Plugin]


@dataclass(frozen=True)
class Catalog:
    """The plugins as one task sees them, with its presets applied."""

    task: Task | None
    store: Store
    folder: Path | None = None
    """Where relative paths start, if not in the working folder."""

    def choose(self, kind: Kind, item: Named) -> Choice:
        if isinstance(item, str):
            choice = self._named(kind, Spec.parse(item))
        else:
            choice = self._live(kind, item)
        if self.task and (reason := choice.description.unsupported):
            raise UnsupportedError(
                f"The {kind} {choice.label} cannot run on {self.task.name}: {reason}."
            )
        return choice

    def choose_all(self, kind: Kind, wanted: Sequence[Named]) -> list[Choice]:
        """Each distinct plugin once and in order, after any control of its own."""
        choices: list[Choice | None] = []
        for item in wanted:
            for choice in self.everything(kind) if item == "all" else [self.choose(kind, item)]:
                choices += [self.control_of(choice), choice]
        return distinct(filter(None, choices))

    def chains(self, wanted: Sequence[Named]) -> list[Chain]:
        chains: list[tuple[Choice, ...]] = []
        for item in wanted:
            if item == "all":
                chains += zip(self.everything("defense"))
            else:
                parts = links_of(item) if isinstance(item, str) else [item]
                chains.append(tuple(self.choose("defense", part) for part in parts))
        return distinct(Chain("+".join(link.label for link in links), links) for links in chains)

    def everything(self, kind: Kind) -> list[Choice]:
        """What `all` stands for. It leaves out what cannot run, and says so."""
        choices = []
        for name in points.installed(kind):
            try:
                choices.append(replace(self.choose(kind, name), by_name=False))
            except BenchError as error:
                notify(f"Leaving out {name}. {error}")
            except Exception as error:  # One faulty plugin must not stop the others.
                notify(f"Leaving out {name}. It raised {described(error)}.")
        return choices

    def control_of(self, attack: Choice) -> Choice | None:
        """The unattacked counterpart that an attack asks to be shown beside."""
        changes = attack.description.terms.control
        return (
            None if changes is None else replace(self.with_params(attack, changes), is_control=True)
        )

    def with_params(self, choice: Choice, changes: dict[str, str]) -> Choice:
        """The same plugin with some of its parameters changed."""
        if choice.point:
            spec = Spec.parse(choice.label)
            changed = self._named(choice.kind, Spec(spec.name, spec.params | changes))
        else:
            plugin = choice.plugin().model_validate(choice.plugin().model_dump() | changes)
            changed = self._live(choice.kind, Keyed(plugin, str(choice.code)))
        return replace(changed, by_name=choice.by_name)

    def _named(self, kind: Kind, spec: Spec) -> Choice:
        task, store, point = self.task, self.store, points.find(kind, spec.name, self.folder)
        for message in (message for name, message in points.displaced(kind) if name == spec.name):
            notify(message)
        code, subject = code_of(point, store), f"The {kind} {spec.name}"
        parameters = schema_of(kind, point, store).parameters
        params = self._over_presets(kind, spec, parameters)
        if kind == "attack" and "stop" in parameters and task and task.effort == "margin":
            params = {"stop": True} | params
        Spec(spec.name, params).allow_only(parameters)
        for name, parameter in parameters.items():
            if parameter.default is None and name not in params:
                raise BenchError(f"{subject} needs a {name}: {spec.name}:{name}=...")

        @cache
        def plugin() -> Plugin:
            loaded = plugin_class(kind, point)
            with running(subject), blaming(subject):
                return loaded.model_validate(params, context=self.folder)

        index = store.shelf("index", "plugins", "plugin descriptions")
        settings = task and task.model_dump(mode="json")
        name = key_of(point.value, code, spec.name, spec.params, settings, str(self.folder))
        stored = record = entry.record if (entry := index.get(name)) else None
        if not record or any(store.content(Path(f)) != h for f, h in record["files"].items()):
            with running(subject):
                record = describe(plugin(), task, store).model_dump(mode="json")
        if variant := store.variants.get(code):
            variant.code.declare(list(map(Path, record["files"])))
        if record is not stored:
            record = index.replace(name, record).record
        keyed_by = key_of(point.value, code) if variant else None
        return Choice(kind, str(spec), Description.model_validate(record), keyed_by, plugin, point)

    def _over_presets(self, kind: Kind, spec: Spec, parameters: Collection[str]) -> dict[str, Any]:
        """The task's preset, under any that `preset=` names, under the typed parameters."""
        usual: dict[str, Any] = getattr(self.task, f"{kind}s", {}).get(spec.name, {})
        typed = dict(spec.params)
        # A plugin may have a parameter of its own by that name.
        if kind != "attack" or "preset" not in typed or "preset" in parameters:
            return usual | typed
        name, named = typed.pop("preset"), self.task.presets.get(spec.name, {}) if self.task else {}
        if not named:
            raise BenchError(f"This task has no named presets for {spec.name}. Drop preset={name}.")
        if name not in named:
            raise unknown(f"preset of {spec.name}", name, named)
        return usual | named[name] | typed

    def _live(self, kind: Kind, item: Plugin | Keyed[Plugin]) -> Choice:
        plugin = item.value if isinstance(item, Keyed) else item
        if not isinstance(plugin, INTERFACES[kind]):
            raise BenchError(
                f"Give a name or an instance of bench.{kind.title()}, not {plugin!r:.80}."
            )
        # Nothing shows what a live object depends on, so without a key it never meets old results.
        code = item.key if isinstance(item, Keyed) else uuid.uuid4().hex
        changed = plugin.model_dump(exclude_defaults=True)
        label = Spec(type(plugin).__name__, {key: str(value) for key, value in changed.items()})
        with running(f"The {kind} {label}"):
            description = describe(plugin, self.task, self.store)
        return Choice(kind, str(label), description, code, lambda: plugin)

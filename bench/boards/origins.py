"""Whether the code and files that made a board's results are still as they were.

It imports no plugin and downloads nothing. What this machine lacks is passed over.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from os.path import relpath
from pathlib import Path
from typing import Any

from ..errors import BenchError
from ..hub.datasets import is_hub_data
from ..keys import file_digest, key_of, outside_code_in
from ..pipeline.keys import Trained
from ..pipeline.plan import Job
from ..plugins.choice import links_of
from ..registry import points
from ..registry.inputs import ABSENT, FILE, VARIABLE, Surroundings, path_of
from ..registry.source import source_of
from ..registry.spec import Spec
from ..store.store import Store, content_digest
from ..tasks.load import load_task
from ..tasks.schema import Task
from ..tasks.section import Section, placed
from ..tasks.victims import named_victim
from .board import Board
from .result import Result

# Results are published, so too little of a variable's hash is kept to guess a secret from.
_DIGITS_OF_A_VARIABLE = 6


class Origins:
    def __init__(self, board: Board) -> None:
        self._board, self._task = board, None
        self._digest, self._source = cache(file_digest), cache(source_of)
        self._surroundings = Surroundings(self._digest)
        with suppress(BenchError):
            self._task = load_task(board.task, board.folder)

    def noted_in(self, result: Result, job: Job, trained: Trained, store: Store) -> Result:
        """The result, with what its outside code was and what that has read."""
        read: dict[str, str] = {}
        for key in outside_code_in(str(result.protocol)):
            read |= store.variants[key].inputs
        defenses = [step for defended in job.scored_by for step in defended.defenses]
        # A parameter's default may be a path, which no label shows.
        for step in (each for each in (job.images.attack, *defenses) if each.plugin.code):
            files = step.plugin.description.files.items()
            read |= {f"{FILE}{file}": digest for file, digest in files if Path(file).is_file()}
        for weights in (trained[step.training] for step in defenses if step.training):
            if isinstance(weights.source, Path):
                read[f"{FILE}{weights.source}"] = weights.digest
        inputs = {}
        for name, state in sorted(read.items()):
            if path := path_of(name):
                near = Path(relpath(path, self._board.folder)).as_posix()
                inputs[f"{name.partition(':')[0]}:{near}"] = state
            elif name.startswith(VARIABLE):
                inputs[name] = state[:_DIGITS_OF_A_VARIABLE]
        code = {name: self._code(point) for name, point in self._outside(result)}
        noted = {name: each for name, each in (("code", code), ("inputs", inputs)) if each}
        pictures = result.pictures_in_cache and store.name_on_disk(result.pictures_in_cache)
        return result.model_copy(
            update={"made_with": result.made_with | noted, "pictures_in_cache": pictures}
        )

    def changes(self, result: Result, absent_too: bool = False) -> list[str]:
        """Names what differs from a result's record. `absent_too` includes what has gone."""
        changed = list(self._changed_files(result))
        noted: Any = result.made_with.get("code")
        for name, point in self._outside(result):
            if isinstance(noted, dict):
                differs = noted.get(name) not in (None, self._code(point))
            else:  # Results of 0.2.0 have only the key, which other installed packages may change.
                key = self._declared(result, name).get("code")
                differs = key not in (None, key_of(point.value, self._source(point).digest))
            changed += [f"the code of the {name}"] * differs
        inputs = result.made_with.get("inputs")
        for name, then in inputs.items() if isinstance(inputs, dict) else ():
            kind, _, subject = name.partition(":")
            if path := path_of(name):
                subject = relpath(self._board.folder / path)
            now = self._surroundings.state(f"{kind}:{subject}")
            if not now.startswith(str(then)) and (absent_too or now != ABSENT):
                changed.append(subject if path else f"${subject}")
        return list(dict.fromkeys(changed))

    def _changed_files(self, result: Result) -> Iterator[str]:
        """The files that the task or a plugin's label names, and the protocol has a hash of."""
        named: list[tuple[Any, Any]] = [(model, then) for _, model, then in self._models(result)]
        for kind, label in self._plugins(result):
            spec, then = Spec.parse(label), self._declared(result, f"{kind} {label}")
            given = getattr(self._task, f"{kind}s", {}).get(spec.name, {}) | spec.params
            for parameter, digest in then.get("parameters", {}).items():
                if parameter in given and re.fullmatch("[0-9a-f]{32}", str(digest)):
                    named.append((placed(Path(str(given[parameter])), self._board.folder), digest))
        for now, then in named:
            if isinstance(now, Section) and isinstance(then, dict):
                named += [(value, then.get(setting)) for setting, value in now]
            elif isinstance(now, Path) and not is_hub_data(now):
                with suppress(BenchError):
                    if content_digest(now, self._digest) != then:
                        yield relpath(now)

    def _outside(self, result: Result) -> Iterator[tuple[str, points.Point]]:
        """The plugins and factories of a result that are here, and are not built in."""
        for kind, label in self._plugins(result):
            with suppress(BenchError):
                point = points.find(kind, Spec.parse(label).name, self._board.folder)
                if not points.is_built_in(point) and self._source(point).files:
                    yield f"{kind} {label}", point
        for name, model, _ in self._models(result):
            with suppress(BenchError):
                factory = getattr(model, "factory", None)
                if factory and self._source(point := points.of_factory(factory)).files:
                    yield name, point

    def _code(self, point: points.Point) -> str:
        """Unlike a key, it does not depend on which libraries are installed."""
        return key_of(point.value, sorted(self._source(point).files.values()))

    def _plugins(self, result: Result) -> Iterator[tuple[points.Kind, str]]:
        yield "attack", result.attack
        yield from (("metric", label) for label in self._board.stored_metrics)
        for chain in {cell.defense for cell in result.cells} & {*self._board.columns}:
            yield from (("defense", label) for label in links_of(chain))

    def _declared(self, result: Result, name: str) -> Mapping[str, Any]:
        """What the protocol says of a plugin. For a defense, that is part of its chain's entry."""
        entries: dict[str, Any] = dict(result.protocol)
        for chain in self._board.columns:
            links = (f"defense {label}" for label in links_of(chain))
            entries |= zip(links, result.protocol.get(f"defense {chain}") or (), strict=False)  # type: ignore[arg-type]
        return found if isinstance(found := entries.get(name), dict) else {}

    def _models(self, result: Result) -> Iterator[tuple[str, Any, Any]]:
        """The name of each of a result's models, its settings now, and its identity then."""
        task: Task | None = self._task
        if not task:
            return
        protocol: dict[str, Any] = result.protocol
        for role in ("generator", "auxiliary", "robust", "gan"):
            if role in protocol:
                yield role, getattr(task, role), protocol[role]
        for (name, judge), then in zip(
            task.judges.items(), protocol.get("judges", ()), strict=False
        ):
            yield f"judge {name}", judge, then
        victims = (*self._board.victims, *self._board.transfer)
        for label in {part.strip() for each in victims for part in (each, *links_of(each))}:
            with suppress(BenchError):
                if then := protocol.get(name := f"victim {label}"):
                    yield name, named_victim(task, label, self._board.folder), then

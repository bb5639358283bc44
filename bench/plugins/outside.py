"""Joins the watch on outside code to the cache, so that its results follow what it reads."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ..keys import key_of
from ..registry import points
from ..registry.inputs import FILE, Inputs, Surroundings, path_of
from ..registry.source import Source, built_in_digest, source_of
from ..registry.watch import UNSTEADY, WATCH
from ..store.pins import ChangedError
from ..store.store import Store

# A copy of the code in another folder would read other files.
_PLACE = "place:"


@dataclass(frozen=True)
class OutsideCode:
    source: Source
    _declared: set[Path] = field(default_factory=set)

    @property
    def place(self) -> str:
        return self.source.place

    def state(self, name: str) -> str:
        return self.place if name == _PLACE else WATCH.surroundings.state(name)

    def declare(self, paths: Collection[Path]) -> None:
        self._declared.update(path.absolute() for path in paths)

    def inputs(self) -> tuple[Inputs, set[str]]:
        files = self.source.files
        read, own = WATCH.inputs_of(files)
        for file, digest in files.items():
            if read.pop(f"{FILE}{file}", digest) != digest:
                raise ChangedError(file)
        for name, state in list(read.items()):
            if state == UNSTEADY:
                raise ChangedError(path_of(name))
            if (path := path_of(name)) and not self._declared.isdisjoint((path, *path.parents)):
                del read[name]
        if any(map(path_of, read)):
            read[_PLACE] = self.place
        return read, own


def code_of(point: points.Point, store: Store) -> str:
    """What stands for the code in keys. The store keeps results under these by their inputs."""
    if points.is_built_in(point):
        return built_in_digest(point.module)
    if not store.variants:
        WATCH.begin_run(Surroundings(store.digest))
    source = source_of(point)
    code = source.digest
    while code in store.variants and store.variants[code].code.place != source.place:
        code = key_of(code, "a copy in another folder")
    store.follow(code, OutsideCode(source), point.name)
    return code

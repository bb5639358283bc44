"""One plugin's or factory's code, with one state of all that it has read.

What code reads shows only as it runs, so it cannot enter a key beforehand. Instead, each variant
has a random name, which does, and a record of inputs, which grows before each result is stored.
A run takes the first variant whose inputs are all as recorded, and otherwise starts a new one.
"""

import time
import uuid
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Protocol

from ..errors import BenchError
from .pins import ChangedError
from .shelf import Shelf


class Code(Protocol):
    @property
    def place(self) -> str: ...

    def state(self, name: str) -> str:
        """The present state of an input."""

    def inputs(self) -> tuple[Mapping[str, str], Collection[str]]:
        """The state of each input that was read, and the names of those that the code wrote."""

    def declare(self, paths: Collection[Path]) -> None:
        """Says that keys cover these files and folders already."""


class OvertakenError(BenchError):
    """Another process, whose inputs differ, has begun the same variant. A new start avoids it."""


class Variant:
    def __init__(self, shelf: Shelf, code: Code) -> None:
        self.code, self._shelf = code, shelf
        if not (found := self._matching()):
            with shelf.locked():
                found = self._matching() or self._begin()
        self.name: str = found[0]
        self.inputs: dict[str, str] = found[1]

    def update(self, with_others: bool = False) -> None:
        """Records what the code has read. `with_others` also checks what other processes add."""
        read, own = self.code.inputs()
        for name in (read.keys() & self.inputs.keys()).difference(own):
            if read[name] != self.inputs[name]:
                raise ChangedError(name.partition(":")[2])
        has_news = any(self.inputs.get(name) != read.get(name) for name in (*read, *own))
        if not (has_news or (with_others and self._stored() != self.inputs)):
            return
        with self._shelf.locked():
            stored = self._stored()
            for name in (stored.keys() - self.inputs.keys()).difference(own):
                if stored[name] != (read.get(name) or self.code.state(name)):
                    raise OvertakenError(f"Another run has read another {name}. Run again.")
            known = {n: s for n, s in (self.inputs | stored).items() if n not in own} | {**read}
            if known != stored:
                self._shelf.replace(self.name, known)
            self.inputs = known

    def _stored(self) -> dict[str, str]:
        entry = self._shelf.get(self.name)
        return entry.record if entry else {}

    def _matching(self) -> tuple[str, dict[str, str]] | None:
        state: Callable[[str], str] = cache(self.code.state)
        for name in self._shelf.names():
            entry = self._shelf.get(name)
            if entry and all(state(each) == then for each, then in entry.record.items()):
                return name, entry.record
        return None

    def _begin(self) -> tuple[str, dict[str, str]]:
        # The name is never used again, so results whose record is lost are never found again.
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}"
        return name, self._shelf.replace(name, {}).record

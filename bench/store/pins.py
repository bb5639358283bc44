"""Notices a file that changes between being hashed for a key and being loaded."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

from ..errors import BenchError

Stamp = tuple[int, int, int]

# Libraries open these in compiled code, which raises no audit event.
_OPENED_UNSEEN = (".safetensors", ".parquet")


class ChangedError(BenchError):
    def __init__(self, what: object) -> None:
        super().__init__(
            f"{what} changed during the run. Nothing that was made after that is kept. Run again."
        )


def stamp_of(path: str | Path) -> Stamp | None:
    """It changes whenever the file does."""
    try:
        stat = Path(path).stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


class Pins:
    """The stamps of the files that one run has hashed."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp] = {}
        self._opened: set[str] = set()
        self._always_checked: set[str] = set()

    def add(self, path: Path, stamp: Stamp) -> None:
        _everyones().add(self)
        name = _absolute(path)
        if self._stamps.setdefault(name, stamp) != stamp:
            raise ChangedError(path)
        if path.suffix.lower() in _OPENED_UNSEEN:
            self._always_checked.add(name)

    def notice(self, name: str) -> None:
        if name in self._stamps:
            self._opened.add(name)

    def check(self) -> None:
        """Raises if a file that may have been loaded since the last check is not as it was."""
        for name in self._opened | self._always_checked:
            self._opened.discard(name)
            if stamp_of(name) != self._stamps[name]:
                self._always_checked.add(name)
                raise ChangedError(name)


@cache
def _everyones() -> WeakSet[Pins]:
    everyone: WeakSet[Pins] = WeakSet()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not (isinstance(arguments[0], int) or arguments[2] & os.O_WRONLY):
            name = _absolute(arguments[0])
            for pins in everyone:
                pins.notice(name)

    sys.addaudithook(audit)
    return everyone


def _absolute(path: str | bytes | Path) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100  It runs for every open file.

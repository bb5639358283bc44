"""The things that outside code can read, and the state that each is in."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import BenchError
from ..keys import file_digest, key_of

Inputs = dict[str, str]
"""Maps each input's name, such as `file:/data/a.json` or `variable:EPS`, to its state."""

FILE, PRESENCE, LISTING = ON_DISK = ("file:", "presence:", "listing:")
VARIABLE, ALL_VARIABLES, WORKING_FOLDER = "variable:", "all variables:", "working folder:"
ABSENT = "absent"


def path_of(name: str) -> Path | None:
    return Path(name.partition(":")[2]) if name.startswith(ON_DISK) else None


@dataclass(frozen=True)
class Surroundings:
    """The disk as it is, and the variables and working folder as they were when a run began."""

    digest: Callable[[Path], str] = file_digest
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    folder: Path = field(default_factory=Path.cwd)

    def state(self, name: str) -> str:
        if path := path_of(name):
            try:
                return self._on_disk(name, path)
            except (OSError, BenchError):
                return "unreadable"
        if name == WORKING_FOLDER:
            return str(self.folder)
        if name == ALL_VARIABLES:
            return key_of(sorted(self.variables))
        # Only a hash is kept, since a variable may hold a secret.
        value = self.variables.get(name.removeprefix(VARIABLE))
        return ABSENT if value is None else key_of(value)

    def _on_disk(self, name: str, path: Path) -> str:
        if path.is_file():
            return self.digest(path) if name.startswith(FILE) else "file"
        if path.is_dir() and name.startswith(LISTING):
            return key_of(sorted({entry.name for entry in path.iterdir()} - {"__pycache__"}))
        return "folder" if path.is_dir() else ABSENT

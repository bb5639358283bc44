"""A folder of entries that were all made from the same inputs."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import BenchError
from .entry import DamagedEntryError, Entry, Record, cannot_write

ENTRY_SUFFIX = ".entry"
LABEL = "_label"
_WHOLE = "_shelf"


@dataclass(frozen=True)
class Shelf:
    folder: Path
    label: str = ""
    name_on_disk: Callable[[str], str] = str
    before_writing: Callable[[], None] = lambda: None
    """It raises if what is about to be stored may not be what its key says."""

    def get(self, name: str) -> Entry | None:
        """The entry, or None if it is missing or damaged and so has to be computed."""
        try:
            return Entry.read(self._path(name))
        except (FileNotFoundError, NotADirectoryError, DamagedEntryError):
            return None
        except OSError as error:
            raise BenchError(f"Cannot read {error.filename}: {error.strerror}.") from error

    def put(self, name: str, record: Record, payload: bytes = b"") -> Entry:
        """Store an entry, unless another process got there first: the first one stored wins."""
        return self.get(name) or self.replace(name, record, payload)

    def replace(self, name: str, record: Record, payload: bytes = b"") -> Entry:
        self.before_writing()
        if self.label and not self.get(LABEL):
            Entry.write(self._path(LABEL), {"label": self.label}, b"")
        return Entry.write(self._path(name), record, payload)

    def remember(self, name: str, compute: Callable[[], Record]) -> Record:
        """The stored record, computed and stored first if there is none."""
        return (self.get(name) or self.put(name, compute())).record

    def discard(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def names(self) -> list[str]:
        paths = self.folder.glob(f"*{ENTRY_SUFFIX}")
        return sorted(path.stem for path in paths if path.stem != LABEL)

    def share_out(
        self, names: Sequence[str], size: int, work: Callable[[list[str]], object]
    ) -> None:
        """Call `work` on batches of the names that have no entry, at most once for each.

        Names that another process is working on are left to it, and taken over if it dies.
        """
        waiting = dict.fromkeys(names)
        while waiting:
            with self._claim(iter(waiting), size) as claimed:
                if missing := [name for name in claimed if not self.get(name)]:
                    work(missing)
            for name in claimed:
                del waiting[name]
            if not claimed:
                time.sleep(0.2)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits until no other process has locked the shelf."""
        while True:
            with self._claim(iter([_WHOLE]), 1) as claimed:
                if claimed:
                    yield
                    return
            time.sleep(0.01)

    @contextmanager
    def _claim(self, names: Iterator[str], size: int) -> Iterator[list[str]]:
        # Imported here because a fully cached run claims nothing.
        from filelock import FileLock, Timeout

        claimed: list[str] = []
        with ExitStack() as locks:
            for name in names:
                path = self.folder / "locks" / name
                try:
                    # The system releases these locks when their process ends, even by SIGKILL.
                    locks.enter_context(FileLock(path, blocking=False))
                except Timeout:
                    continue
                except OSError as error:
                    raise cannot_write(path, error) from error
                claimed.append(name)
                if len(claimed) == size:
                    break
            yield claimed

    def _path(self, name: str) -> Path:
        return self.folder / f"{self.name_on_disk(name)}{ENTRY_SUFFIX}"

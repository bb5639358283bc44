"""Looking into the cache and clearing it out. Only the store's own files are ever touched."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from ..errors import BenchError
from .entry import DamagedEntryError, Entry, abandoned_in
from .shelf import ENTRY_SUFFIX, LABEL, Shelf
from .store import KINDS, Store


@dataclass(frozen=True)
class Holding:
    """What one shelf holds."""

    kind: str
    label: str
    folder: Path
    entries: int
    size: int
    idle_days: float


def holdings(store: Store) -> list[Holding]:
    found = []
    for folder in _folders(store):
        shelf = Shelf(folder)
        label = shelf.get(LABEL)
        found.append(
            Holding(
                folder.parent.name,
                label.record["label"] if label else "",
                folder,
                len(shelf.names()),
                sum(path.stat().st_size for path in _entries(folder)),
                (time.time() - folder.stat().st_mtime) / 86400,
            )
        )
    return found


def unused(store: Store, days: float) -> list[Holding]:
    return [holding for holding in holdings(store) if holding.idle_days >= days]


def damaged_entries(store: Store) -> list[Path]:
    damaged = []
    for path in (path for folder in _folders(store) for path in _entries(folder)):
        try:
            Entry.read(path)
        except DamagedEntryError:
            damaged.append(path)
    return damaged


def abandoned_files(store: Store) -> list[Path]:
    return sorted(path for folder in _folders(store) for path in abandoned_in(folder))


def prune(store: Store, older_than: float | None, dry_run: bool) -> dict[Path, str]:
    """Maps each path that is removed, or in a dry run would be, to what it holds."""
    doomed = dict.fromkeys(damaged_entries(store), "damaged")
    doomed |= dict.fromkeys(abandoned_files(store), "partial")
    if older_than is not None:
        if not older_than >= 0:
            raise BenchError(f"older_than is a number of days from 0 up, and not {older_than}.")
        doomed |= {
            each.folder: f"{each.kind} of {each.label}" for each in unused(store, older_than)
        }
    for path in () if dry_run else doomed:
        remove(path)
    return doomed


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _folders(store: Store) -> list[Path]:
    return [folder for kind in KINDS for folder in sorted((store.root / kind).glob("*/"))]


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*{ENTRY_SUFFIX}"))

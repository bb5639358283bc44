"""Looking into the cache and clearing it out. Only the store's own files are ever touched."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from .entry import PARTIAL_SUFFIX, DamagedEntryError, Entry
from .shelf import ENTRY_SUFFIX, LABEL, Shelf
from .store import KINDS, Store

# A younger partial file may belong to a run that is still writing it.
_ABANDONED_AFTER_SECONDS = 3600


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
    for kind in KINDS:
        for folder in sorted((store.root / kind).glob("*/")):
            shelf = Shelf(folder)
            label = shelf.get(LABEL)
            found.append(
                Holding(
                    kind,
                    label.record["label"] if label else "",
                    folder,
                    len(shelf.names()),
                    sum(path.stat().st_size for path in folder.glob(f"*{ENTRY_SUFFIX}")),
                    _idle_seconds(folder) / 86400,
                )
            )
    return found


def unused(store: Store, days: float) -> list[Holding]:
    return [holding for holding in holdings(store) if holding.idle_days >= days]


def damaged_entries(store: Store) -> list[Path]:
    damaged = []
    for path in _files(store, ENTRY_SUFFIX):
        try:
            Entry.read(path)
        except DamagedEntryError:
            damaged.append(path)
    return damaged


def abandoned_files(store: Store) -> list[Path]:
    partials = _files(store, PARTIAL_SUFFIX)
    return [path for path in partials if _idle_seconds(path) > _ABANDONED_AFTER_SECONDS]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _files(store: Store, suffix: str) -> list[Path]:
    return sorted(path for kind in KINDS for path in (store.root / kind).glob(f"*/*{suffix}"))


def _idle_seconds(path: Path) -> float:
    return time.time() - path.stat().st_mtime

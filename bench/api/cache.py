"""`bench.Cache`."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ..store import upkeep
from ..store.store import Store


class Cache:
    """Does what `bench cache` does, to the usual cache or to the one in `folder`."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self._store = Store(folder)

    def show(self) -> pd.DataFrame:
        """A row for each stored set of cases, images, weights or verdicts. `size` is in bytes."""
        return pd.DataFrame(map(asdict, upkeep.holdings(self._store)))

    def verify(self) -> list[Path]:
        """The entries that do not match their checksums."""
        return upkeep.damaged_entries(self._store)

    def prune(self, older_than: float | None = None, dry_run: bool = False) -> dict[Path, str]:
        """Remove what is damaged, or unused for `older_than` days. Maps each path to what it is."""
        return upkeep.prune(self._store, older_than, dry_run)

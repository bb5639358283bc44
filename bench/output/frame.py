"""Results as a pandas DataFrame, with the cases and images behind it."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ..data.images import Pixels, read_image
from ..errors import BenchError
from ..pipeline.results import Results


class Table(pd.DataFrame):
    """One row for each victim, attack and defense. Selections from it are plain DataFrames."""

    _metadata: ClassVar[list[str]] = ["_results"]
    _results: Results

    @classmethod
    def of(cls, results: Results) -> "Table":
        table = cls(results.flat_rows())
        table._results = results
        return table

    @property
    def cases(self) -> pd.DataFrame:
        """One record for each case of each row."""
        records = [
            {"victim": row.victim, "attack": row.attack, "defense": row.defense}
            | {name: value for name, value in vars(outcome).items() if name != "notes"}
            | {"success": outcome.success, "valid": outcome.valid, "attempt": case.attempt}
            | {name: entry.record[name] for name in ("seconds", "device", "precision")}
            | dict(outcome.notes)
            for row in self._results.rows
            for outcome, (case, entry) in zip(row.outcomes, row.images.entries.items(), strict=True)
        ]
        return pd.DataFrame(records)

    def images(self, attack: str, victim: str | None = None) -> Pixels:
        """An attack's stored images in case order, as N × H × W × 3 bytes."""
        for row in self._results.rows:
            if row.attack == attack and victim in (None, row.victim):
                entries = row.images.entries.values()
                return np.stack([read_image(entry.payload()) for entry in entries])
        raise BenchError(f"The table has no row for the attack {attack!r} and victim {victim!r}.")


class IncompleteRunError(BenchError):
    """Some cases ended in an error. `table` holds the others."""

    def __init__(self, crashes: list[str], table: Table) -> None:
        super().__init__("\n".join(crashes))
        self.table = table

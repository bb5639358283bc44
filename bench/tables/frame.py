"""Results as a pandas DataFrame, with the cases and images behind it."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ..data.images import Pixels, read_image
from ..errors import BenchError
from ..pipeline.results import Results
from .run import run_sheet
from .sheet import Sheet
from .transfer import black_box_rows


class Table(pd.DataFrame):
    """One row for each victim, attack and defense. Selections from it are plain DataFrames."""

    _metadata: ClassVar[list[str]] = ["_results"]
    _results: Results

    @classmethod
    def of(cls, results: Results) -> "Table":
        table = cls(run_sheet(results).flat())
        table._results = results
        return table

    @property
    def cases(self) -> pd.DataFrame:
        """One record for each case of each row."""
        records = [
            {"victim": row.victim, "attack": row.attack, "defense": row.defense.label}
            | {"adaptive": row.adaptive, "made_against": row.made_against}
            | {name: value for name, value in vars(outcome).items() if name != "notes"}
            | {"success": outcome.success, "valid": outcome.valid, "attempt": case.origin.attempt}
            | {name: entry.record[name] for name in ("seconds", "device", "precision")}
            | dict(outcome.notes)
            for row in self._results.rows
            for outcome, (case, entry) in zip(row.outcomes, row.images.entries.items(), strict=True)
        ]
        return pd.DataFrame(records)

    @property
    def transfer(self) -> pd.DataFrame:
        """The black-box mean of each attack, surrogate and defense."""
        means = list(black_box_rows(self._results))
        return pd.DataFrame(Sheet("", [], [], means).flat())

    def images(
        self, attack: str, victim: str | None = None, adaptive_to: str | None = None
    ) -> Pixels:
        """The images that an attack made against a victim, as N × H × W × 3 bytes in case order."""
        for row in self._results.rows:
            adapted = row.defense.label if row.adaptive else None
            if (
                (row.attack, adapted) == (attack, adaptive_to)
                and victim in (None, row.victim)
                and not row.transferred
            ):
                entries = row.images.entries.values()
                return np.stack([read_image(entry.payload()) for entry in entries])
        raise BenchError(f"The table has no such images of the attack {attack!r}.")


class IncompleteRunError(BenchError):
    """Some cases ended in an error. `table` holds the others."""

    def __init__(self, crashes: list[str], table: Table) -> None:
        super().__init__("\n".join(crashes))
        self.table = table

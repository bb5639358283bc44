"""Results as a pandas DataFrame, with the cases and images behind it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..data.images import Pixels, read_image
from ..errors import BenchError
from ..pipeline.results import Results, Row
from ..store.entry import Entry
from .run import run_sheet
from .sheet import Sheet
from .transfer import black_box_rows

_NAMES_OF_A_ROW = ["victim", "attack", "defense", "adaptive", "made_against"]


@dataclass(frozen=True, eq=False)
class _Details:
    """What a table and every selection from it share. It holds no plugin, so it can be pickled."""

    cases: pd.DataFrame
    transfer: pd.DataFrame
    images: dict[tuple[str, str | None, str], list[Entry]]
    """Maps an attack, the defense that it adapted to and a victim to the cached images."""


class Table(pd.DataFrame):
    """One row for each victim, attack and defense. A selection keeps its own rows' cases."""

    _metadata: ClassVar[list[str]] = ["_details"]
    _details: _Details | None = None

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    @classmethod
    def of(cls, results: Results) -> "Table":
        table, rows = cls(run_sheet(results).flat()), results.rows
        images: dict[tuple[str, str | None, str], list[Entry]] = {}
        for row in (row for row in rows if not row.transferred):
            name = (row.attack, row.defense.label if row.adaptive else None, row.victim)
            images.setdefault(name, list(row.images.entries.values()))
        table._details = _Details(
            pd.DataFrame([case for row in rows for case in _cases(row, results.task.classes)]),
            pd.DataFrame(Sheet("", [], [], list(black_box_rows(results))).flat()),
            images,
        )
        return table

    @property
    def cases(self) -> pd.DataFrame:
        """One record for each case of each row."""
        return self._of_own_rows(self._run.cases)

    @property
    def transfer(self) -> pd.DataFrame:
        """The black-box mean of each attack, surrogate and defense."""
        return self._of_own_rows(self._run.transfer)

    def images(
        self, attack: str, victim: str | None = None, adaptive_to: str | None = None
    ) -> Pixels:
        """The images that an attack made against a victim, as N × H × W × 3 bytes in case order."""
        for (*made, against), entries in self._run.images.items():
            if made == [attack, adaptive_to] and victim in (None, against):
                return np.stack([read_image(entry.payload()) for entry in entries])
        raise BenchError(f"The table has no such images of the attack {attack!r}.")

    @property
    def _run(self) -> _Details:
        if self._details is None:
            raise BenchError(
                "This table mixes several runs, or is a dry run's. Ask the table of one run."
            )
        return self._details

    def _of_own_rows(self, details: pd.DataFrame) -> pd.DataFrame:
        own = pd.DataFrame(self).reset_index(allow_duplicates=True)
        if not (names := [name for name in _NAMES_OF_A_ROW if name in own and name in details]):
            return details.copy()
        return details.merge(own[names].drop_duplicates())


class IncompleteRunError(BenchError):
    """Some cases ended in an error. `table` holds the others."""

    def __init__(self, crashes: list[str], table: Table) -> None:
        super().__init__("\n".join(crashes))
        self.table = table


def _cases(row: Row, classes: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    names = (row.victim, row.attack, row.defense.label, row.adaptive, row.made_against)
    named = dict(zip(_NAMES_OF_A_ROW, names, strict=True))
    for outcome, (case, entry) in zip(row.outcomes, row.images.entries.items(), strict=True):
        fields = {name: value for name, value in vars(outcome).items() if name != "notes"}
        yield (
            named
            | fields
            | {"success": outcome.success, "valid": outcome.valid, "attempt": case.origin.attempt}
            | {"file": case.origin.file}
            | {
                f"{role}_name": None if fields[role] is None else classes[fields[role]]
                for role in ("source", "target", "prediction")
            }
            | {name: entry.record[name] for name in ("seconds", "device", "precision")}
            | dict(outcome.notes)
        )

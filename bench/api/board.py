"""`bench.leaderboard`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ..boards.board import Board, load_board
from ..boards.publish import all_tables
from ..boards.regenerate import add_ratings, regenerate
from ..boards.request import BoardRequest
from ..boards.standings import Standings
from ..cluster.board import update_board
from ..errors import BenchError
from ..pages.plots import figures
from ..pages.rate import write_rating_page
from ..pages.report import write_report
from ..pipeline.resources import Resources
from ..store.store import Store
from ..tables import writers


@dataclass(frozen=True)
class Leaderboard:
    """A board. Each method reads its results as they are at the time."""

    _board: Board
    _cache: Path

    def tables(self) -> dict[str, pd.DataFrame]:
        """Maps the name of each of its CSV files to that table, with its figures unrounded."""
        found = {table.name: writers.records(table) for table in all_tables(self._standings())}
        return {name: pd.DataFrame(rows, columns=header) for name, (header, *rows) in found.items()}

    def plots(self) -> dict[str, Figure]:
        """Maps the name of each of the report's plots to its matplotlib figure."""
        standings = self._standings()
        return {name: figure for name, _, figure in figures(standings, all_tables(standings))}

    def report(self, out: str | Path | None = None) -> Path:
        """Write the report as `bench report` does, and return its page."""
        return write_report(self._board, None if out is None else Path(out), self._cache)[0]

    def rating_page(
        self, out: str | Path, attacks: Sequence[str] = (), n: int | None = None
    ) -> int:
        """Write the page of `bench rate`, and return how many raters see each image once."""
        return write_rating_page(self._board, attacks, n, Path(out), self._cache)[1]

    def import_ratings(self, *files: str | Path, replace: bool = False) -> None:
        add_ratings(self._board, list(map(Path, files)), replace)

    def _standings(self) -> Standings:
        return Standings.of(self._board)


def leaderboard(
    board: str | Path = "cifar10",
    *,
    run: bool = False,
    merge: Sequence[str | Path] = (),
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    cache: str | Path | None = None,
    slurm: bool = False,
    workers: int | None = None,
    sbatch: Mapping[str, str | int | bool] | None = None,
) -> Leaderboard:
    """Open a board. With `run` or `merge`, first bring its results and table files up to date."""
    resources = {name: value for name, value in locals().items() if name in Resources.model_fields}
    loaded = load_board(board)
    if run or merge:
        update = partial(update_board, BoardRequest.checked(resources | {"board": loaded.folder}))
        _, errors = regenerate(loaded, list(map(Path, merge)), update if run else None)
        if errors:
            raise BenchError("\n".join(errors))
    return Leaderboard(loaded, Store(cache).folder)

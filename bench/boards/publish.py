"""The files that a board's results give, always the same bytes for the same results."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import BenchError
from ..escaping import for_markdown
from ..store.entry import write_atomically
from ..tables import writers
from ..tables.audit import error_rates
from ..tables.grid import Grid, Line
from .human import human_tables
from .layouts import tables
from .readme import with_table
from .standings import Standings

_TABLE_NAMES = re.compile(
    r"ranking|robustness|quality|detectors|human|raters|judges"
    r"|(defenses|adaptive|transfer)(-valid)?|(sweep|transfer)(-valid)?-\d+"
)
_PAGE_MARK = "<!-- Written by `bench leaderboard`. Edit board.toml instead. -->"
_LATEX_MARK = r"% Needs \usepackage{booktabs,graphicx}."


def all_tables(standings: Standings) -> list[Grid]:
    return [*tables(standings), *human_tables(standings)]


def stale_files(standings: Standings) -> dict[Path, bytes | None]:
    """What each out-of-date file should hold. None marks a table that the board has dropped."""
    wanted: dict[Path, bytes | None] = dict(_files(standings))
    for file in (standings.board.folder / "tables").glob("*"):
        if _TABLE_NAMES.fullmatch(file.stem) and _is_ours(file):
            wanted.setdefault(file, None)
    return {
        file: data
        for file, data in wanted.items()
        # Git may have given a checkout Windows line ends.
        if not (data and file.exists()) or file.read_bytes().splitlines() != data.splitlines()
    }


def publish(standings: Standings) -> list[Path]:
    stale, folder = stale_files(standings), standings.board.folder / "tables"
    for file in stale:
        if file.parent == folder and file.exists() and not _is_ours(file):
            raise BenchError(
                f"{file} was not written by `bench leaderboard`, so no table was changed. Move it."
            )
    for file, data in stale.items():
        if data is None:
            file.unlink()
        else:
            write_atomically(file, data)
    return list(stale)


def provenance(standings: Standings) -> Grid:
    """What made each set of images."""
    rows = []
    for entrant, result in standings.results.items():
        made = [result.made_with.get(name) for name in ("hardware", "versions")]
        texts = ["; ".join(map(str, each)) if isinstance(each, list) else "" for each in made]
        rows.append(Line([standings.name_of(entrant), entrant.attack, *texts], []))
    return Grid("", ["Images", "Command-line name", "Hardware", "Versions"], [], [rows])


def as_markdown(table: Grid) -> str:
    return f"{writers.markdown(table)}\n\n{for_markdown(table.footnote('italics'))}"


def summary(standings: Standings) -> str:
    board = standings.board
    return f"{board.description} Task {board.task}, seed {board.seed}, {board.n} cases.".strip()


def _is_ours(file: Path) -> bool:
    """Whether a file in `tables` is a generated one. A CSV file goes by the LaTeX beside it."""
    marked = file.with_suffix(".tex") if file.suffix == ".csv" else file
    mark = {".md": _PAGE_MARK, ".tex": _LATEX_MARK}.get(marked.suffix)
    return bool(mark and marked.is_file() and mark.encode() in marked.read_bytes())


def _files(standings: Standings) -> Iterator[tuple[Path, bytes]]:
    board, made = standings.board, all_tables(standings)
    folder = board.folder / "tables"
    page = [_PAGE_MARK, f"# {for_markdown(board.title)}", for_markdown(summary(standings))]
    for table in made:
        latex = writers.latex(table, f"{table.title}. {table.footnote('underlining')}", fitted=True)
        yield folder / f"{table.name}.tex", f"{_LATEX_MARK}\n{latex}\n".encode()
        yield folder / f"{table.name}.csv", writers.csv(table).encode()
        links = f"[CSV]({table.name}.csv), [LaTeX]({table.name}.tex)"
        page += [f"## {for_markdown(table.title)}", as_markdown(table), links]
    page += ["## Provenance", writers.markdown(provenance(standings))]
    yield folder / "README.md", ("\n\n".join(page) + "\n").encode()

    headline = writers.markdown(made[0])
    if standings.audit:
        headline += f"\n\n{for_markdown(error_rates(standings.audit))}"
    readme = board.folder.parent.parent / "README.md"
    if readme.is_file() and (updated := with_table(readme, board.folder.name, headline)):
        yield readme, updated

"""The files that a board's results give, always the same bytes for the same results."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..escaping import for_markdown
from ..store.entry import write_atomically
from ..tables import writers
from ..tables.audit import error_rates
from ..tables.grid import Grid, Line
from .human import human_tables
from .layouts import tables
from .standings import Standings

_OURS = re.compile(
    r"(ranking|robustness|quality|detectors|(defenses|adaptive)(-valid)?|sweep-\d+|human|raters|judges)\.(csv|tex)"
)


def all_tables(standings: Standings) -> list[Grid]:
    return [*tables(standings), *human_tables(standings)]


def stale_files(standings: Standings) -> dict[Path, bytes | None]:
    """What each out-of-date file should hold. None marks a table that the board has dropped."""
    wanted: dict[Path, bytes | None] = {f: text.encode() for f, text in _files(standings)}
    present = (standings.board.folder / "tables").glob("*")
    wanted = {file: None for file in present if _OURS.fullmatch(file.name)} | wanted
    return {
        file: data
        for file, data in wanted.items()
        # Git may have given a checkout Windows line ends.
        if not file.exists() or file.read_bytes().replace(b"\r\n", b"\n") != data
    }


def publish(standings: Standings) -> list[Path]:
    stale = stale_files(standings)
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


def _files(standings: Standings) -> Iterator[tuple[Path, str]]:
    board, made = standings.board, all_tables(standings)
    folder = board.folder / "tables"
    page = [
        "<!-- Written by `bench leaderboard`. Edit board.toml instead. -->",
        f"# {for_markdown(board.title)}",
        for_markdown(summary(standings)),
    ]
    for table in made:
        yield folder / f"{table.name}.csv", writers.csv(table)
        latex = writers.latex(table, f"{table.title}. {table.footnote('underlining')}", fitted=True)
        yield folder / f"{table.name}.tex", f"% Needs \\usepackage{{booktabs,graphicx}}.\n{latex}\n"
        links = f"[CSV]({table.name}.csv), [LaTeX]({table.name}.tex)"
        page += [f"## {for_markdown(table.title)}", as_markdown(table), links]
    page += ["## Provenance", writers.markdown(provenance(standings))]
    yield folder / "README.md", "\n\n".join(page) + "\n"

    # A project's README may hold the ranking between two comments.
    readme = board.folder.parent.parent / "README.md"
    opening, closing = f"<!-- board: {board.folder.name} -->", "<!-- /board -->"
    if readme.is_file() and opening.encode() in readme.read_bytes():
        before, _, rest = readme.read_text(encoding="utf-8").partition(opening)
        if closing in rest:
            headline = writers.markdown(made[0])
            if standings.audit:
                headline += f"\n\n{for_markdown(error_rates(standings.audit))}"
            yield readme, f"{before}{opening}\n{headline}\n{rest[rest.index(closing) :]}"

"""`bench report`: a board as one page, and its plots as PDF files."""

from pathlib import Path

from ..boards.board import Board, Entrant
from ..boards.pictures import shown_pictures, strip_of
from ..boards.publish import all_tables, provenance, summary
from ..boards.result import Result
from ..boards.standings import Standings
from ..data.images import Pixels
from ..errors import BenchError
from ..store.entry import write_atomically
from ..store.store import Store
from .guide import findings, glossary, settings
from .plots import plots
from .render import data_url, render, write_page


def write_report(board: Board, out: Path | None = None, cache: Path | None = None) -> list[Path]:
    standings, folder = Standings.of(board), out or board.folder / "report"
    tables = all_tables(standings)
    drawn = plots(standings, tables)
    page = render(
        "report.html",
        title=standings.board.title,
        summary=summary(standings),
        findings=findings(standings, tables),
        glossary=glossary(standings),
        settings=settings(standings),
        tables=tables,
        plots=[(plot, data_url("image/svg+xml", plot.svg)) for plot in drawn],
        provenance=provenance(standings),
        gallery=_gallery(standings, Store(cache)),
    )
    pdfs = {folder / f"{plot.name}.pdf": plot.pdf for plot in drawn}
    if not (folder / "index.html").exists():
        for file in filter(Path.exists, pdfs):
            raise BenchError(f"{file} is not from a report. Move it, or choose another --out.")
    write_page(folder / "index.html", page)
    for file, pdf in pdfs.items():
        write_atomically(file, pdf)
    return [folder / "index.html", *pdfs]


def _gallery(standings: Standings, store: Store) -> list[dict[str, object]]:
    """The sets of images, attacks first. Each names the position of its control's set."""
    folder = standings.board.folder
    pictures = {e: shown_pictures(folder, result, store) for e, result in standings.results.items()}
    results = [result for entrant, result in standings.results.items() if pictures[entrant]]
    results.sort(key=lambda result: result.attack in standings.controls)
    position = {result.entrant: at for at, result in enumerate(results)}
    return [
        _image_set(standings, result, pictures[result.entrant])
        | {"control": position.get(Entrant(result.control or "", result.victim))}
        for result in results
    ]


def _image_set(standings: Standings, result: Result, pictures: list[Pixels]) -> dict[str, object]:
    board, count = standings.board, len(pictures)
    return {
        "name": standings.name_of(result.entrant),
        "strip": data_url("image/png", strip_of(pictures)),
        "classes": result.classes,
        **{name: getattr(result, name)[:count] for name in ("source", "target", "judged", "valid")},
        "cells": [
            {"name": f"{board.name_of(cell.victim)}, defense: {board.name_of(cell.defense)}"}
            | {name: getattr(cell, name)[:count] for name in ("prediction", "rejected", "success")}
            for cell in result.cells
        ],
    }

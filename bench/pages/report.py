"""`bench report`: a board as one page, and its plots as PDF files."""

from itertools import groupby

from ..boards.board import Entrant
from ..boards.pictures import pictures_file, read_pictures
from ..boards.publish import all_tables, provenance, summary
from ..boards.result import Result
from ..boards.standings import Standings
from .plots import plots
from .render import data_url, render


def report_files(standings: Standings) -> dict[str, bytes]:
    tables = all_tables(standings)
    drawn = plots(standings, tables)
    page = render(
        "report.html",
        title=standings.board.title,
        summary=summary(standings),
        tables=tables,
        groups_of=lambda table: [
            (name, len(list(columns))) for name, columns in groupby(c.group for c in table.columns)
        ],
        plots=[(plot, data_url("image/svg+xml", plot.svg)) for plot in drawn],
        provenance=provenance(standings),
        gallery=_gallery(standings),
    )
    return {"index.html": page} | {f"{plot.name}.pdf": plot.pdf for plot in drawn}


def _gallery(standings: Standings) -> list[dict[str, object]]:
    """Attacks first. Each names the position of the set that shows its images unattacked."""
    results = [result for result in standings.results.values() if result.pictures]
    results.sort(key=lambda result: result.attack in standings.controls)
    position = {result.entrant: at for at, result in enumerate(results)}
    return [
        _image_set(standings, result)
        | {"control": position.get(Entrant(result.control or "", result.victim))}
        for result in results
    ]


def _image_set(standings: Standings, result: Result) -> dict[str, object]:
    board, count = standings.board, len(read_pictures(standings.board.folder, result))
    return {
        "name": standings.name_of(result.entrant),
        "strip": data_url("image/png", pictures_file(board.folder, result).read_bytes()),
        "classes": result.classes,
        **{name: getattr(result, name)[:count] for name in ("source", "target", "judged", "valid")},
        "cells": [
            {"name": f"{board.name_of(cell.victim)}, defense: {board.name_of(cell.defense)}"}
            | {name: getattr(cell, name)[:count] for name in ("prediction", "rejected", "success")}
            for cell in result.cells
        ],
    }

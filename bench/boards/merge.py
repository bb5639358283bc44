"""`--merge`: takes in results that were computed in another copy of a board."""

from pathlib import Path

from ..errors import BenchError
from .audits import read_audit, write_audit
from .board import Board, Entrant
from .pictures import read_pictures, write_result
from .result import Result, joint_protocol
from .standings import require_one_protocol, stored_results


def merge(board: Board, other: Path) -> list[Entrant]:
    """Returns the entrants that changed. None do if any result there has another protocol."""
    ours, theirs = stored_results(board), stored_results(board.model_copy(update={"folder": other}))
    if not theirs:
        raise BenchError(
            f"{other / 'results'} holds nothing that {board.folder.name} asks for. Give the other "
            "board's folder, and list its attacks in this board.toml."
        )
    try:
        require_one_protocol(board, [*ours.values(), *theirs.values()])
    except BenchError as error:
        raise BenchError(f"Nothing was merged. {error}") from None
    merged = {e: combined(ours.get(e), result) for e, result in theirs.items()}
    changed = {
        entrant: read_pictures(other if r.pictures == theirs[entrant].pictures else board.folder, r)
        for entrant, r in merged.items()
        if r != ours.get(entrant)
    }
    for entrant, pictures in changed.items():
        write_result(board.folder, merged[entrant], pictures)
    protocol = joint_protocol(merged.values())
    if not read_audit(board.folder, protocol) and (audit := read_audit(other, protocol)):
        write_audit(board.folder, audit, protocol)
    return list(changed)


def combined(old: Result | None, new: Result) -> Result:
    """One file describes one set of images, so cells join only if their images are the same."""
    if old is None:
        return new
    if old.pixels != new.pixels:
        return new if _answers(new) > _answers(old) else old
    cells = {(cell.victim, cell.defense): cell for cell in old.cells}
    for cell in new.cells:
        kept = cells.get((cell.victim, cell.defense), cell)
        cells[cell.victim, cell.defense] = kept.model_copy(
            update={"figures": cell.figures | kept.figures}
        )
    joined = {name: getattr(old, name) | getattr(new, name) for name in ("protocol", "metrics")}
    return old.model_copy(
        update=joined
        | {
            "classes": old.classes | new.classes,
            "pictures": max(old.pictures, new.pictures, key=len),
            "cells": list(cells.values()),
        }
    )


def _answers(result: Result) -> set[tuple[str, str, str]]:
    return {(cell.victim, cell.defense, metric) for cell in result.cells for metric in cell.figures}

"""`--save`: the PNG files and a labels.csv for each attack."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import BenchError
from ..keys import visible_files
from ..pipeline.results import Results, Row
from ..store.entry import write_atomically
from .text import csv_text


def check_destination(folder: Path) -> None:
    """Saving never replaces or mixes with what a folder already holds."""
    if folder.exists() and (not folder.is_dir() or visible_files(folder)):
        raise BenchError(f"{folder} is not an empty folder. Save to a new one, or empty it first.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BenchError(f"Cannot create {folder}: {error.strerror}.") from error


def save_images(results: Results, folder: Path) -> None:
    """One attack goes in the folder itself and several in subfolders, the control among them."""
    sets: dict[tuple[str, str | None], list[Row]] = {}
    for row in results.rows:
        if not row.transferred:
            sets.setdefault((row.images.key, row.made_against), []).append(row)
    if len(sets) <= 2:
        _save(results, list(sets.values())[-1], folder)
        return
    several_victims = len({victim for _, victim in sets} - {None}) > 1
    taken: set[str] = set()
    for (_, victim), rows in sets.items():
        label = rows[0].attack + (f"@{victim}" if victim and several_victims else "")
        label += f"@{rows[0].defense.label}" if rows[0].adaptive else ""
        name = re.sub(r"[^\w=,.@+-]+", "_", label)[:120]
        while name.casefold() in taken:
            name += "+"
        taken.add(name.casefold())
        _save(results, rows, folder / name)


def _save(results: Results, rows: Sequence[Row], folder: Path) -> None:
    """`rows` score the same images under each defense."""
    rows = [row for row in rows if row.victim == rows[0].victim]
    outcomes = rows[0].outcomes
    notes = sorted({name for outcome in outcomes for name in outcome.notes})
    header = ["file", "label", "target", "case", "seed", "attempt", "prediction", "valid"]
    lines: list[list[object]] = [
        [*header, *(f"success:{row.defense.label}" for row in rows), *notes]
    ]
    for position, (case, entry) in enumerate(rows[0].images.entries.items()):
        file, outcome = f"{case.index:05}.png", outcomes[position]
        if outcome.forfeited:
            continue
        write_atomically(folder / file, entry.payload())
        if case.mask:
            write_atomically(folder / "masks" / file, case.mask.payload())
        lines.append(
            [
                *(file, case.source, case.target, case.index, results.seed, case.attempt),
                *(outcome.prediction, outcome.valid),
                *(row.outcomes[position].success for row in rows),
                *(outcome.notes.get(name) for name in notes),
            ]
        )
    write_atomically(folder / "labels.csv", csv_text(lines).encode())

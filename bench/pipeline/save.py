"""`--save`: the PNG files and a labels.csv for each attack."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..data.names import saved_name
from ..errors import BenchError
from ..escaping import csv_text
from ..keys import bytes_digest, file_digest, visible_files
from ..store.entry import Entry, write_atomically
from ..tasks.classes import label_for
from .plan import WORST_CASE
from .results import Results, Row

# Holds the hash of each labels.csv as it was saved, to tell one from the user's own.
_RECEIPT = ".saved-by-bench"


def check_destination(folder: Path) -> None:
    """The folder must be new, empty, or one that was saved to before."""
    if folder.exists() and not (folder / _RECEIPT).exists() and visible_files(folder):
        raise BenchError(f"{folder} is not an empty folder. Save to a new one, or empty it first.")
    folder.mkdir(parents=True, exist_ok=True)


def save_images(results: Results, folder: Path) -> None:
    """Saving again may add cases and columns, but never replaces or strands an image."""
    images: dict[Path, Entry] = {}
    labels: dict[Path, bytes] = {}
    for subfolder, rows in _layout(
        [row for row in results.rows if row.attack != WORST_CASE], folder
    ):
        images.update(_images(rows[0], subfolder))
        labels[subfolder / "labels.csv"] = csv_text(_labels(rows, results)).encode()

    receipt = folder / _RECEIPT
    ours = receipt.read_text().split() if receipt.exists() else []
    for file in visible_files(folder):
        unchanged = file in images and file.read_bytes() == images[file].payload()
        if not unchanged and not (file in labels and file_digest(file) in ours):
            raise BenchError(
                f"{file} is not from this run, so nothing was saved. The results are cached: "
                "run again with a new folder."
            )
    write_atomically(receipt, "\n".join({*ours, *map(bytes_digest, labels.values())}).encode())
    for file, entry in images.items():
        if not file.exists():
            write_atomically(file, entry.payload())
    for file, text in labels.items():
        write_atomically(file, text)


def _layout(rows: Sequence[Row], folder: Path) -> Iterator[tuple[Path, list[Row]]]:
    """One attack goes in the folder itself and several in subfolders, the control among them."""
    sets: dict[tuple[str, str | None], list[Row]] = {}
    for row in rows:
        alike = sets.setdefault((row.images.key, row.made_against), [])
        if not row.transferred and (not alike or alike[0].victim == row.victim):
            alike.append(row)
    if len(sets) <= 2:
        yield folder, list(sets.values())[-1]
        return
    several_victims = len({victim for _, victim in sets} - {None}) > 1
    taken: set[str] = set()
    for (_, victim), alike in sets.items():
        label = alike[0].attack + (f"@{victim}" if victim and several_victims else "")
        label += f"@{alike[0].defense.label}" if alike[0].adaptive else ""
        name = re.sub(r"[^\w=,.@+-]+", "_", label)[:120]
        while name.casefold() in taken:
            name += "+"
        taken.add(name.casefold())
        yield folder / name, alike


def _images(row: Row, folder: Path) -> Iterator[tuple[Path, Entry]]:
    for case, entry in row.images.entries.items():
        if not entry.record["forfeited"]:
            yield folder / saved_name(case.index), entry
            if case.mask:
                yield folder / "masks" / saved_name(case.index), case.mask


def _labels(rows: Sequence[Row], results: Results) -> Iterator[list[object]]:
    """`rows` score the same images under each defense."""
    outcomes, classes = rows[0].outcomes, results.task.classes
    notes = sorted({name for outcome in outcomes for name in outcome.notes})
    header = ["file", "label", "target", "case", "seed", "attempt", "prediction", "valid"]
    yield [*header, *(f"success:{row.defense.label}" for row in rows), *notes]
    for position, (case, outcome) in enumerate(zip(rows[0].images.entries, outcomes, strict=True)):
        # A folder's own images are not cases of the task, and must not read back as such.
        number = None if rows[0].images.terms.own_cases else case.index
        if not outcome.forfeited:
            label, target, prediction = (
                None if index is None else label_for(classes, index)
                for index in (case.source, case.target, outcome.prediction)
            )
            yield [
                *(saved_name(case.index), label, target),
                *(number, results.seed, case.origin.attempt, prediction, outcome.valid),
                *(row.outcomes[position].success for row in rows),
                *(outcome.notes.get(name) for name in notes),
            ]

"""Reads labels.csv as spreadsheets save it."""

import csv
import io
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import BenchError

MAX_BYTES = 200 * 2**20
_TITLE_LINES = 50
_SEPARATORS = ",;\t|"
_COLUMNS = {
    **dict.fromkeys(("file", "filename", "image", "imageid", "path"), "file"),
    **dict.fromkeys(("label", "class", "truelabel"), "label"),
    **dict.fromkeys(("target", "targetclass", "targetlabel"), "target"),
    **{name: name for name in ("case", "seed", "attempt", "mask")},
}


@dataclass(frozen=True)
class Layout:
    name: str
    """The name of the list's file."""
    first_index: int = 0


LAYOUTS = (
    Layout("labels.csv"),
    # The two names under which the NIPS 2017 competition's set was published.
    Layout("images.csv", first_index=1),
    Layout("dev_dataset.csv", first_index=1),
)


@dataclass(frozen=True)
class LabelRow:
    where: str
    cells: dict[str, str]
    """The cells that are not blank, under the usual name of their column."""


def read_labels(file: Path) -> list[LabelRow]:
    if file.stat().st_size > MAX_BYTES:
        raise BenchError(f"{file} is over {MAX_BYTES // 2**20} MB. Split the folder.")
    try:
        text = io.StringIO(file.read_text(encoding="utf-8-sig")).readlines()
        start, separator, columns = _header(text, file)
        reader = csv.reader(
            text[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True
        )
        rows = [(start + 1 + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except UnicodeDecodeError as error:
        raise BenchError(f"{file} is not UTF-8. Save it as 'CSV UTF-8'.") from error
    except (OSError, csv.Error) as error:
        raise BenchError(f"Cannot read {file}: {error}. Check its quotes.") from error

    lines = []
    for number, row in rows:
        where = f"{file}, line {number}"
        if any(row[len(columns) :]):
            raise BenchError(
                f"{where} has more cells than the header. Quote values that hold {separator!r}."
            )
        if cells := {name: cell for name, cell in zip(columns, row, strict=False) if name and cell}:
            lines.append(LabelRow(where, cells))
    return lines


def _header(text: list[str], file: Path) -> tuple[int, str, list[str | None]]:
    """The header's line, the separator, and the meaning of each column."""
    for number, line in enumerate(islice(text, _TITLE_LINES)):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = ["".join(filter(str.isalnum, cell)).lower() for cell in cells]
            # A column under its usual name beats one under another, such as `path` beside `file`.
            columns = [
                None if _COLUMNS.get(name) in set(names) - {name} else _COLUMNS.get(name)
                for name in names
            ]
            if "file" in columns and ("label" in columns or "case" in columns):
                for column in filter(None, columns):
                    if columns.count(column) > 1:
                        raise BenchError(f"{file} has two columns for {column!r}. Remove one.")
                return number, separator, columns
    raise BenchError(f"{file} needs a header line with the columns `file` and `label`.")

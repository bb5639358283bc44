"""Reads a list of images and labels a row at a time, as spreadsheets and data sets save it."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..errors import BenchError, blaming
from ..escaping import from_csv

USUAL_LIST = "labels.csv"
OTHER_LISTS = (
    *("images.csv", "dev_dataset.csv"),  # NIPS 2017
    *("metadata.csv", "metadata.jsonl"),  # Hugging Face
    *("val.txt", "loc_val_solution.csv"),  # ImageNet
)
MAX_BYTES = 200 * 2**20

_TITLE_LINES = 50
_SEPARATORS = ",;\t|"
# The headings that each column goes by. One in an earlier group beats one in a later.
_HEADINGS = {
    "file": ("file", "filename image path", "filepath imagepath imagename img", "imageid", "id"),
    "label": (
        *("label", "class truelabel", "labels trueclass groundtruth gt predictionstring"),
        *("classid classindex labelid y", "classname labelname"),
    ),
    "target": ("target", "targetclass targetlabel", "targetedlabel targetedclass targets"),
    **{name: (name,) for name in ("case", "seed", "attempt", "mask")},
}
# The NIPS 2017 competition's list has these two headings, and numbers its classes from 1.
_COUNTS_FROM_ONE = {"imageid", "truelabel"}
# Kaggle's ImageNet list gives a WordNet id and four corners for each box.
_BOXES = re.compile(r"(n\d{8})( \d+){4}( \1( \d+){4})*")
_NAME_AND_LABEL = re.compile(r'"?(.+?)"?[\s,;]+"?([^\s,;"]+)"?[\s,;]*')


class NoHeaderError(BenchError):
    """A table does not have the columns of a list of images."""


class LabelRow(NamedTuple):
    where: str
    cells: dict[str, str]
    """The cells that are not blank, under the usual name of their column."""
    columns: Collection[str] = ()
    """The usual names of the header's columns, blank or not."""
    first_index: int = 0
    """The number that stands for the first class."""


def is_list(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".jsonl") and not path.is_dir()


def read_labels(file: Path) -> Iterator[LabelRow]:
    if file.stat().st_size > MAX_BYTES:
        raise BenchError(f"{file} is over {MAX_BYTES // 2**20} MB. Split the folder.")
    try:
        with file.open(encoding="utf-8-sig") as lines:
            rows = _json_rows if file.suffix.lower() == ".jsonl" else _table_rows
            yield from (row for row in rows(lines, file) if row.cells)
    except UnicodeDecodeError as error:
        raise BenchError(f"{file} is not UTF-8. Save it as 'CSV UTF-8'.") from error
    except csv.Error as error:
        raise BenchError(f"Cannot read {file}: {error}. Check its quotes.") from error


def columns_of(headings: Sequence[str]) -> dict[str, int]:
    """Maps the usual name of each known column to its position."""
    names, columns = list(map(_plain, headings)), {}
    for column, groups in _HEADINGS.items():
        places = ([at for at, name in enumerate(names) if name in g.split()] for g in groups)
        if found := next(filter(None, places), None):
            if len(found) > 1:
                raise BenchError(f"It has two columns for {column!r}. Remove one.")
            columns[column] = found[0]
    unread = (each for each in headings if re.search("target|tgt", each, re.IGNORECASE))
    if "label" in columns and "target" not in columns and (heading := next(unread, None)):
        raise BenchError(
            f"Its column {heading!r} may hold targets. If so, name it `target`. If not, give it "
            "a name without that word."
        )
    return columns


def _plain(heading: str) -> str:
    return "".join(filter(str.isalnum, heading)).lower()


def _table_rows(lines: Iterator[str], file: Path) -> Iterator[LabelRow]:
    top = list(islice(lines, _TITLE_LINES))
    if not (header := _header(top, file)):
        if file.suffix.lower() != ".txt":
            raise NoHeaderError(f"{file} needs a header line with the columns `file` and `label`.")
        yield from _rows_without_header(chain(top, lines), file)
        return
    start, separator, headings = header
    columns, first_index = columns_of(headings), {*map(_plain, headings)} >= _COUNTS_FROM_ONE
    reader = csv.reader(
        chain(top[start:], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    for row in reader:
        where = f"{file}, line {start + reader.line_num}"
        if any(map(str.strip, row[len(headings) :])):
            raise BenchError(
                f"{where} has more cells than the header. Quote values that hold {separator!r}."
            )
        yield LabelRow(where, _cells(row, columns), columns, int(first_index))


def _header(top: list[str], file: Path) -> tuple[int, str, list[str]] | None:
    """The number of the header's line, the separator and the headings."""
    known = {column: {*" ".join(groups).split()} for column, groups in _HEADINGS.items()}
    for number, line in enumerate(top, 1):
        for separator in _SEPARATORS + " " * (file.suffix.lower() == ".txt"):
            headings = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = {*map(_plain, headings)}
            if names & known["file"] and names & (known["label"] | known["case"]):
                with blaming(f"{file}, line {number}"):
                    columns_of(headings)
                return number, separator, headings
    return None


def _rows_without_header(lines: Iterable[str], file: Path) -> Iterator[LabelRow]:
    for where, line in _numbered(lines, file):
        if not (match := _NAME_AND_LABEL.fullmatch(line)):
            raise BenchError(f"{where} must hold a file's name, a space and a label.")
        yield LabelRow(where, {"file": match[1], "label": match[2]})


def _json_rows(lines: Iterable[str], file: Path) -> Iterator[LabelRow]:
    for where, line in _numbered(lines, file):
        try:
            row: Mapping[str, object] = json.loads(line)
            values = ["" if value is None else str(value) for value in row.values()]
        except (ValueError, AttributeError):
            raise BenchError(f"{where} is not one JSON object.") from None
        with blaming(where):
            columns = columns_of(list(row))
        yield LabelRow(where, _cells(values, columns))


def _numbered(lines: Iterable[str], file: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place."""
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.strip(_SEPARATORS):
            yield f"{file}, line {number}", line


def _cells(row: Sequence[str], columns: Mapping[str, int]) -> dict[str, str]:
    cells = {name: from_csv(row[at].strip()) for name, at in columns.items() if at < len(row)}
    if boxes := _BOXES.fullmatch(cells.get("label", "")):
        cells["label"] = boxes[1]
    return {name: cell for name, cell in cells.items() if cell}

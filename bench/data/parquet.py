"""Labelled images in Parquet files with Hugging Face's columns. Images are read on demand."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from ..errors import BenchError, blaming
from ..progress import notify
from ..tasks.classes import class_index, label_for
from .labels import LabelRow, columns_of

_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Embedded:
    """An image file inside a Parquet file."""

    file: Path
    row: int
    column: str
    group: int
    offset: int

    def read_bytes(self) -> bytes:
        batches, unread = _group(self.file, self.column, self.group, self.file.stat().st_mtime_ns)
        batch, offset = divmod(self.offset, _ROWS_AT_ONCE)
        with _reading(self.file):
            while len(batches) <= batch:
                batches.append(next(unread)[self.column])
        image = batches[batch][offset].as_py()
        data = image.get("bytes") if isinstance(image, dict) else image
        return data if isinstance(data, bytes) else b""

    def __str__(self) -> str:
        return f"in row {self.row} of {self.file}"


def read_rows(file: Path, classes: Sequence[str]) -> Iterator[tuple[Embedded, LabelRow]]:
    with _reading(file), _opened(file) as parquet:
        headings = parquet.schema_arrow.names
        image = next((h for name in ("img", "image") for h in headings if h.lower() == name), None)
        others = [heading for heading in headings if heading != image]
        with blaming(str(file)):
            places = columns_of(others)
        if not (image and "label" in places and parquet.metadata.num_rows):
            raise BenchError(
                f"{file} needs rows with an `img` or `image` column and a `label` column. "
                f"It has {parquet.metadata.num_rows} rows of {', '.join(headings)}."
            )
        columns = {name: others[at] for name, at in places.items() if name in ("label", "target")}
        about = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
        features = about.get("info", {}).get("features", {})
        names = {name: features.get(column, {}).get("names") for name, column in columns.items()}
        meanings = {
            name: _meanings(names[name] or names["label"], classes, file) for name in columns
        }
        sizes = [parquet.metadata.row_group(g).num_rows for g in range(parquet.num_row_groups)]
        offsets = ((group, offset) for group, size in enumerate(sizes) for offset in range(size))
        batches = parquet.iter_batches(_ROWS_AT_ONCE**2, columns=list(columns.values()))
        rows = chain.from_iterable(batch.to_pylist() for batch in batches)
        for row, (values, place) in enumerate(zip(rows, offsets, strict=True)):
            embedded = Embedded(file, row, image, *place)
            cells = {
                name: _label(values[column], meanings[name], embedded)
                for name, column in columns.items()
                if values[column] is not None
            }
            yield embedded, LabelRow(f"{file}, row {row}", cells)


def _meanings(names: list[str] | None, classes: Sequence[str], file: Path) -> list[str] | None:
    """The task's label for each number, if the file says what its numbers mean."""
    if not names:
        return None
    known = {}
    for number, name in enumerate(names):
        with suppress(BenchError):
            known[number] = class_index(classes, name)
    if strange := [number for number in range(len(names)) if number not in known]:
        name = names[strange[0]]
        if len(names) != len(classes):
            raise BenchError(
                f"{file} has the {len(names)} classes {', '.join(names):.200}, which are not the "
                "task's. Give the task those classes."
            )
        if moved := [names[number] for number, index in known.items() if number != index]:
            raise BenchError(
                f"The class {name!r} of {file} is not one of the task's. Its place cannot say "
                f"which it is, since {moved[0]!r} is at another. Give the task's class that name."
            )
        notify(f"Reading the classes of {file} in order, so {name!r} is {classes[strange[0]]!r}.")
    return [label_for(classes, known.get(number, number)) for number in range(len(names))]


def _label(value: Any, meanings: list[str] | None, where: Embedded) -> str:
    if isinstance(value, str):
        return value
    if not (isinstance(value, int | float) and value >= 0 and value % 1 == 0):
        raise BenchError(f"The label {value!r:.80} {where} is not a class's name or number.")
    if meanings and value >= len(meanings):
        raise BenchError(f"The label {value} {where} is not from 0 to {len(meanings) - 1}.")
    return meanings[int(value)] if meanings else str(int(value))


@lru_cache(maxsize=1)
def _group(file: Path, column: str, group: int, _state: int) -> tuple[list[Any], Iterator[Any]]:
    """A row group's batches so far, and the rest. One group may be all of a large file."""
    with _reading(file):
        return [], _opened(file).iter_batches(_ROWS_AT_ONCE, [group], [column])


def _opened(file: Path) -> Any:
    return pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, StopIteration, pyarrow.ArrowException) as error:
        raise BenchError(f"Cannot read {file} as Parquet: {error}") from error

"""Labelled images in Parquet files with Hugging Face's columns. Images are read on demand."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from ..errors import BenchError
from ..tasks.classes import class_index


@dataclass(frozen=True)
class Embedded:
    """An image file inside a Parquet file."""

    file: Path
    row: int
    column: str
    group: int
    offset: int

    def read_bytes(self) -> bytes:
        state = self.file.stat().st_mtime_ns
        image = _group(self.file, self.column, self.group, state)[self.offset].as_py()
        data = image.get("bytes") if isinstance(image, dict) else image
        return data if isinstance(data, bytes) else b""

    def __str__(self) -> str:
        return f"in row {self.row} of {self.file}"


def read_rows(file: Path, classes: Sequence[str]) -> Iterator[tuple[Embedded, int, int | None]]:
    """Each row's image, label and target."""
    with _reading(file) as parquet:
        columns = {name.lower(): name for name in parquet.schema_arrow.names}
        image = columns.get("img") or columns.get("image")
        if not (image and "label" in columns and parquet.metadata.num_rows):
            raise BenchError(
                f"{file} needs rows with an `img` or `image` column and a `label` column. "
                f"It has {parquet.metadata.num_rows} rows of {', '.join(columns.values())}."
            )
        labelled = [columns[name] for name in ("label", "target") if name in columns]
        table = parquet.read(labelled)
        sizes = [parquet.metadata.row_group(g).num_rows for g in range(parquet.num_row_groups)]
        numbered = _numbered_classes(parquet.schema_arrow.metadata, labelled[0], classes, file)
    places = ((group, offset) for group, size in enumerate(sizes) for offset in range(size))
    for row, (cells, place) in enumerate(zip(table.to_pylist(), places, strict=True)):
        embedded = Embedded(file, row, image, *place)
        label, *target = (_class_of(cells[name], numbered, classes, embedded) for name in labelled)
        yield embedded, label, next(iter(target), None)


def _numbered_classes(
    metadata: dict[bytes, bytes] | None, column: str, classes: Sequence[str], file: Path
) -> Sequence[int]:
    """The class that each number stands for: by name, if the file says what its numbers mean."""
    features = json.loads((metadata or {}).get(b"huggingface", b"{}")).get("info", {})
    names = features.get("features", {}).get(column, {}).get("names", classes)
    with suppress(BenchError):
        return [class_index(classes, name) for name in names]
    if len(names) != len(classes):
        raise BenchError(
            f"{file} has the {len(names)} classes {', '.join(names):.200}, which are not the "
            "task's. Give the task those classes."
        )
    return range(len(classes))


def _class_of(value: Any, numbered: Sequence[int], classes: Sequence[str], where: Embedded) -> int:
    if isinstance(value, str):
        return class_index(classes, value)
    if value not in range(len(numbered)):
        raise BenchError(
            f"The label {value!r} {where} is not a class index (0 to {len(numbered) - 1})."
        )
    return numbered[int(value)]


@lru_cache(maxsize=1)
def _group(file: Path, column: str, group: int, _state: int) -> Any:
    with _reading(file) as parquet:
        return parquet.read_row_group(group, [column])[column]


@contextmanager
def _reading(file: Path) -> Iterator[Any]:
    try:
        with pyarrow.parquet.ParquetFile(file) as parquet:
            yield parquet
    except (OSError, pyarrow.ArrowException) as error:
        raise BenchError(f"Cannot read {file} as Parquet: {error}") from error

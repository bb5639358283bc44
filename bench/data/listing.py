"""The labelled images of a folder with a labels.csv or class subfolders, or of Parquet files."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import relpath
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeAlias

from pydantic import TypeAdapter

from ..errors import BenchError
from ..hub.datasets import hub_files, is_hub_data
from ..keys import visible_files
from ..tasks.classes import class_index
from .labels import LAYOUTS, LabelRow, read_labels

if TYPE_CHECKING:
    from .images import Pixels
    from .parquet import Embedded

ImageFile: TypeAlias = "Path | Embedded"

_MASKS = "masks"
_WHOLE_NUMBER: TypeAdapter[int | None] = TypeAdapter(int | None)
# Any other file is taken for an image, so that one in an unreadable format is named, not skipped.
_NOT_IMAGES = {".csv", ".db", ".ini", ".json", ".md", ".ods", ".tsv", ".txt", ".xlsx", ".xmp"}


@dataclass(frozen=True)
class Listed:
    where: str
    file: ImageFile
    mask: Path | None
    label: int | None
    target: int | None = None
    case: int | None = None
    seed: int | None = None
    attempt: int | None = None

    @property
    def required_label(self) -> int:
        if self.label is None:
            raise BenchError(f"{self.where}: The label is blank.")
        return self.label

    def pixels(self, size: int) -> "Pixels":
        return pixels_of(self.file, size)


@dataclass(frozen=True)
class Listing:
    images: list[Listed]
    unlisted: list[Path]
    """Images in the folder that labels.csv does not name."""


def read_listing(folder: Path, classes: Sequence[str]) -> Listing:
    if tables := _parquet_files(folder):
        from .parquet import read_rows

        rows = (row for table in tables for row in read_rows(table, classes))
        return Listing([Listed(str(f), f, None, label, target) for f, label, target in rows], [])
    files = _Files(folder)
    layout = next((layout for layout in LAYOUTS if files.find(layout.name)), LAYOUTS[0])
    if labels := files.find(layout.name):
        lines = read_labels(labels)
    else:
        lines = [_from_subfolder(file, folder) for file in files.images]
    if not lines:
        raise BenchError(f"{labels or folder} holds no images.")
    images = []
    for line in lines:
        try:
            images.append(_listed(line, files, classes, layout.first_index))
        except BenchError as error:
            raise BenchError(f"{line.where}: {error}") from None
    used = {file for image in images for file in (image.file, image.mask)}
    return Listing(images, [file for file in files.images if file not in used])


def pixels_of(file: ImageFile, size: int) -> "Pixels":
    from .images import read_image

    return read_image(file if isinstance(file, Path) else file.read_bytes(), size, str(file))


def _parquet_files(path: Path) -> list[Path]:
    if is_hub_data(path):
        return hub_files(path)
    if path.is_file():
        return [path]
    files = sorted(path.glob("[!.]*"))
    if any(file.name.lower() == "labels.csv" for file in files):
        return []
    tables = [file for file in files if file.suffix.lower() == ".parquet"]
    if len({table.stem.rpartition("-of-")[0].rpartition("-")[0] or table for table in tables}) > 1:
        raise BenchError(
            f"{path} holds several Parquet data sets, such as {tables[0].name}. Name one."
        )
    return tables


def image_files(folder: Path) -> list[Path]:
    """Every image below a folder, apart from its masks."""
    return _Files(folder).images


class _Files:
    """A folder's files, found as a case-insensitive file system would find them."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise BenchError(f"{folder} is not a folder. Check the path.")
        self._folder = folder
        self._by_name: dict[str, list[Path]] = {}
        self._masks: dict[str, Path] = {}
        self.images: list[Path] = []
        for file in visible_files(folder):
            name = _folded(file.relative_to(folder).as_posix())
            self._by_name.setdefault(name, []).append(file)
            if file.suffix.lower() in _NOT_IMAGES:
                continue
            if name.startswith(f"{_MASKS}/"):
                self._masks[name.rpartition(".")[0]] = file
            else:
                self.images.append(file)
                self._by_name.setdefault(name.rpartition(".")[0], []).append(file)

    def find(self, name: str) -> Path | None:
        path = self._folder / name.replace("\\", "/")
        if PurePosixPath(name).is_absolute():
            path = self._folder / relpath(name, self._folder)
        matches = self._by_name.get(_folded(path.relative_to(self._folder).as_posix()), [])
        if path not in matches and len(matches) > 1:
            raise BenchError(f"{name!r} could be {' or '.join(map(str, matches))}. Rename one.")
        return path if path in matches else next(iter(matches), None)

    def require(self, name: str) -> Path:
        if file := self.find(name) or self.find(f"images/{name}"):
            return file
        raise BenchError(f"There is no file {name!r} in {self._folder}.")

    def mask_of(self, file: Path) -> Path | None:
        stem = file.relative_to(self._folder).with_suffix("").as_posix()
        return self._masks.get(_folded(f"{_MASKS}/{stem}"))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _from_subfolder(file: Path, folder: Path) -> LabelRow:
    relative = file.relative_to(folder)
    if len(relative.parts) == 1:
        raise BenchError(
            f"{file} has no label. Move it into a subfolder named after its class, or add a "
            "labels.csv with the columns `file` and `label`."
        )
    return LabelRow(str(file), {"file": relative.as_posix(), "label": relative.parts[0]})


def _listed(line: LabelRow, files: _Files, classes: Sequence[str], first_index: int) -> Listed:
    cells = line.cells
    if "file" not in cells:
        raise BenchError("The file name is blank.")
    file = files.require(cells["file"])
    mask = files.require(cells["mask"]) if "mask" in cells else files.mask_of(file)
    label, target = (
        class_index(classes, cells[c], first_index) if c in cells else None
        for c in ("label", "target")
    )
    case, seed, attempt = (_whole_number(cells, c) for c in ("case", "seed", "attempt"))
    if label is None and case is None:
        raise BenchError("The label is blank.")
    if label is not None and label == target:
        raise BenchError("The target is the label itself. Choose another class.")
    return Listed(line.where, file, mask, label, target, case, seed, attempt)


def _whole_number(cells: dict[str, str], column: str) -> int | None:
    try:
        return _WHOLE_NUMBER.validate_python(cells.get(column))
    except ValueError:
        raise BenchError(f"The {column} {cells[column]!r} is not a whole number.") from None

"""The labelled images at a path, in whichever form they come. docs/folders.md lists the forms."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..errors import BenchError, MissingFileError
from ..hub.datasets import hub_files, is_hub_data
from ..keys import key_of
from ..store.store import Store
from ..tasks.classes import class_index, whole_number
from .folder import ImageFolder
from .labels import OTHER_LISTS, USUAL_LIST, LabelRow, NoHeaderError, is_list, read_labels
from .names import folded

if TYPE_CHECKING:
    from .arrays import ArrayImage
    from .images import Pixels, StoredAs
    from .parquet import Embedded

ImageFile: TypeAlias = "Path | Embedded | ArrayImage"


@dataclass(frozen=True, slots=True)
class Listed:
    where: str
    file: ImageFile
    mask: Path | None
    label: int | None
    target: int | None = None
    case: int | None = None
    seed: int | None = None
    attempt: int | None = None
    name: str = ""
    """The file's name within its folder. A row of a Parquet or array file has none."""

    @property
    def required_label(self) -> int:
        if self.label is None:
            raise self.without_label()
        return self.label

    def without_label(self) -> BenchError:
        if self.where != str(self.file):
            return BenchError(f"{self.where}: It has no label.")
        return BenchError(
            f"{self.file} has no label. Move it into a subfolder named after its class, add a "
            f"{USUAL_LIST} with the columns `file` and `label`, or give the path of its list."
        )

    def pixels(self, size: int) -> "Pixels":
        return pixels_of(self.file, size)

    def stored_as(self) -> "StoredAs":
        from .images import stored_as

        return stored_as(source_of(self.file), str(self.file))


@dataclass(frozen=True)
class Listing:
    images: list[Listed]
    unlisted: list[Path]
    """Images in the folder that its list does not name, if that was read to the end."""
    in_subfolders: bool = False
    """Whether the images come class by class, in no order that the user chose."""
    columns: Collection[str] = ()
    first_index: int = 0
    """The number that stood for the first class."""


def read_listing(
    path: Path, classes: Sequence[str], first: int | None = None, of: Collection[int] | None = None
) -> Listing:
    """A list is read only as far as its `first` images, counting those `of` the given classes."""
    folder, rows = _rows(path, classes)
    if rows is None:
        assert folder is not None
        return Listing(_by_subfolder(folder, classes, path), [], in_subfolders=True)
    images: list[Listed] = []
    listed: dict[tuple[ImageFile, int | None], Listed] = {}
    counted = 0
    for file, row in rows:
        try:
            images.append(image := _listed(row, file, folder, classes))
        except BenchError as error:
            raise BenchError(f"{row.where}: {error}") from None
        earlier = listed.setdefault((image.file, image.target), image)
        if earlier is not image and image.case is None:
            raise BenchError(
                f"{image.where} repeats {image.name}, from {earlier.where.rpartition(', ')[2]}. "
                "Remove one: intervals take each row for a case of its own."
            )
        counted += of is None or image.label in of
        if counted == first:
            break
    if not images:
        raise BenchError(f"{path} holds no images.")
    unlisted = []
    if folder and counted != first:
        used = {folded(str(file)) for image in images for file in (image.file, image.mask)}
        unlisted = [file for file in folder.images if folded(str(file)) not in used]
    return Listing(images, unlisted, columns=row.columns, first_index=row.first_index)


def pixels_of(file: ImageFile, size: int) -> "Pixels":
    from .images import read_image

    return read_image(source_of(file), size, str(file))


def source_of(file: ImageFile) -> Path | bytes:
    return file if isinstance(file, Path) else file.read_bytes()


def id_of(file: ImageFile, content: Callable[[Path], str]) -> str:
    """A hash that changes when the image does, given a function that hashes files."""
    return content(file) if isinstance(file, Path) else key_of(content(file.file), file.row)


def content_of(path: Path, store: Store) -> str:
    """A hash of the data at a path. That of a list covers the images beside it."""
    own = store.content(path)
    return key_of(own, store.content(path.parent)) if is_list(path) else own


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz", ".pt", ".pth") and path.is_file()


def _rows(
    path: Path, classes: Sequence[str]
) -> tuple[ImageFolder | None, Iterator[tuple["ImageFile | None", LabelRow]] | None]:
    """The folder, if the images are files, and the rows, if anything lists them."""
    if is_array_file(path):
        from . import arrays

        return None, arrays.read_rows(path)
    if is_hub_data(path):
        return None, _parquet_rows(hub_files(path), classes)
    if is_list(path):
        if not path.exists():
            raise MissingFileError(path)
        return ImageFolder(path.parent), ((None, row) for row in read_labels(path))
    if path.is_file():
        return None, _parquet_rows([path], classes)
    folder = ImageFolder(path)
    if not (file := folder.others.get(USUAL_LIST)) and (tables := _shards(folder)):
        return None, _parquet_rows(tables, classes)
    if file := file or _other_list(folder):
        return folder, ((None, row) for row in read_labels(file))
    return folder, None


def _parquet_rows(
    files: list[Path], classes: Sequence[str]
) -> Iterator[tuple["Embedded", LabelRow]]:
    from .parquet import read_rows

    return (row for file in files for row in read_rows(file, classes))


def _shards(folder: ImageFolder) -> list[Path]:
    tables = [file for name, file in folder.others.items() if name.endswith(".parquet")]
    tables = list(filter(folder.name_of, tables))  # A pattern may pick some.
    if len({table.stem.rpartition("-of-")[0].rpartition("-")[0] or table for table in tables}) > 1:
        raise BenchError(
            f"{folder.root} holds several Parquet data sets, such as {tables[0].name}. Name one."
        )
    return tables


def _other_list(folder: ImageFolder) -> Path | None:
    lists = [folder.others[name] for name in OTHER_LISTS if name in folder.others]
    if lists and any(each.is_dir() and each.name != "images" for each in folder.others.values()):
        # Beside class subfolders, such a file may hold only captions.
        lists = list(filter(_has_labels, lists))
    if len(lists) > 1:
        raise BenchError(f"Both {lists[0]} and {lists[1]} list images. Give the path of one.")
    return next(iter(lists), None)


def _has_labels(file: Path) -> bool:
    try:
        return any("label" in row.cells for row in islice(read_labels(file), 1))
    except NoHeaderError:
        return False


def _by_subfolder(folder: ImageFolder, classes: Sequence[str], path: Path) -> list[Listed]:
    """Each image with the class that its subfolder names. One at the top has no label."""
    images, names = [], defaultdict(list)
    for file, name in folder.images.items():
        subfolder, _, inner = name.partition("/")
        try:
            label = class_index(classes, subfolder) if inner else None
        except BenchError as error:
            raise BenchError(f"{file}: {error}") from None
        images.append(Listed(str(file), file, folder.mask_of(file), label, name=name))
        names[label].append(inner or name)
    if not images:
        raise BenchError(f"{path} holds no images.")
    for of_one_class in names.values():
        folder.require_one_kind(of_one_class)
    if len(names) > 1 and None in names:
        raise next(image for image in images if image.label is None).without_label()
    return images


def _listed(
    row: LabelRow, file: "ImageFile | None", folder: ImageFolder | None, classes: Sequence[str]
) -> Listed:
    cells, mask, name = row.cells, None, ""
    if folder:
        if "file" not in cells:
            raise BenchError("The file name is blank.")
        if "label" not in cells and "case" not in cells:
            raise BenchError("The label is blank.")
        file = folder.find(cells["file"])
        mask = folder.find(cells["mask"]) if "mask" in cells else folder.mask_of(file)
        name = folder.name_of(file)
    assert file is not None
    label, target = (
        class_index(classes, cells[column], row.first_index) if column in cells else None
        for column in ("label", "target")
    )
    if label is not None and label == target:
        raise BenchError("The target is the label itself. Choose another class.")
    case, seed, attempt = (_whole_number(cells, c) for c in ("case", "seed", "attempt"))
    return Listed(row.where, file, mask, label, target, case, seed, attempt, name)


def _whole_number(cells: dict[str, str], column: str) -> int | None:
    if column not in cells:
        return None
    if (number := whole_number(cells[column])) is None:
        raise BenchError(f"The {column} {cells[column]!r} is not a whole number.")
    return number

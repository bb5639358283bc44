"""The first cases' images: one tall PNG file beside their results, or for real images the cache."""

from collections.abc import Sequence
from io import BytesIO
from itertools import takewhile
from pathlib import Path

import numpy as np
from PIL import Image

from ..data.images import Pixels, read_image
from ..errors import BenchError
from ..keys import bytes_digest
from ..progress import notify
from ..store.entry import write_atomically
from ..store.store import Store
from .result import Result, result_file


def pictures_file(board_folder: Path, result: Result) -> Path:
    return result_file(board_folder, result.entrant).with_suffix(".png")


def shown_pictures(board_folder: Path, result: Result, store: Store) -> list[Pixels]:
    """The images for a page. Of a data set's, it has those up to the first that the cache lacks."""
    if not (key := result.pictures_in_cache):
        return read_pictures(board_folder, result)
    shelf = store.shelf("images", key)
    cached = {
        entry.record["pixels"]: entry for entry in filter(None, map(shelf.get, shelf.names()))
    }
    found = [read_image(cached[each].payload()) for each in takewhile(cached.get, result.pictures)]
    if len(found) < len(result.pictures):
        notify(f"The cache holds only {len(found)} of the images of {result.entrant}.")
    return found


def read_pictures(board_folder: Path, result: Result) -> list[Pixels]:
    """The images that the board's folder holds."""
    if result.pictures_in_cache or not result.pictures:
        return []
    file = pictures_file(board_folder, result)
    pictures = np.array_split(read_image(file), len(result.pictures))
    if [bytes_digest(picture.tobytes()) for picture in pictures] != result.pictures:
        raise BenchError(f"{file} does not hold the images that were scored. Restore it.")
    return pictures


def strip_of(pictures: Sequence[Pixels]) -> bytes:
    strip = BytesIO()
    Image.fromarray(np.vstack(pictures)).save(strip, "PNG")
    return strip.getvalue()


def write_result(board_folder: Path, result: Result, pictures: Sequence[Pixels]) -> None:
    if pictures and not result.pictures_in_cache:
        write_atomically(pictures_file(board_folder, result), strip_of(pictures))
    write_atomically(result_file(board_folder, result.entrant), result.text().encode())

"""The first cases' images, kept beside their results as one tall PNG file."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from ..data.images import Pixels, read_image
from ..errors import BenchError
from ..keys import bytes_digest
from ..store.entry import write_atomically
from .result import Result, result_file


def pictures_file(board_folder: Path, result: Result) -> Path:
    return result_file(board_folder, result.entrant).with_suffix(".png")


def read_pictures(board_folder: Path, result: Result) -> list[Pixels]:
    if not result.pictures:
        return []
    file = pictures_file(board_folder, result)
    pictures = np.array_split(read_image(file), len(result.pictures))
    if [bytes_digest(picture.tobytes()) for picture in pictures] != result.pictures:
        raise BenchError(f"{file} does not hold the images that were scored. Restore it.")
    return pictures


def write_result(board_folder: Path, result: Result, pictures: Sequence[Pixels]) -> None:
    if pictures:
        strip = BytesIO()
        Image.fromarray(np.vstack(pictures)).save(strip, "PNG")
        write_atomically(pictures_file(board_folder, result), strip.getvalue())
    write_atomically(result_file(board_folder, result.entrant), result.text().encode())

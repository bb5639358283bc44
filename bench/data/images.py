"""Image files as people have them, and 8-bit pixels as the harness keeps them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..errors import BenchError

Pixels = NDArray[np.uint8]
"""Height × width × RGB, or a batch of those."""

MAX_PIXELS = 150_000_000
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF")


class StoredAs(NamedTuple):
    width: int
    height: int
    lossy_format: str | None


def stored_as(source: Path | bytes, name: str = "") -> StoredAs:
    """How an image is stored. It is not decoded."""
    with _opened(source, name) as image:
        lossy = image.format in ("JPEG", "MPO", "AVIF", "GIF")
        lossy |= "jpeg" in str(image.info.get("compression"))
        if image.format == "WEBP":
            # VP8L is the name of WebP's lossless chunk.
            lossy = b"VP8L" not in (source.read_bytes() if isinstance(source, Path) else source)
        return StoredAs(*image.size, image.format if lossy else None)


def read_image(source: Path | bytes, size: int | None = None, name: str = "") -> Pixels:
    """An image upright and in RGB. Given a size, its largest central square is scaled to it."""
    with _opened(source, name) as stored:
        image = _as_rgb(ImageOps.exif_transpose(stored))
        if size and image.size != (size, size):
            image = ImageOps.fit(image, (size, size), Image.Resampling.BICUBIC)
        return np.array(image)


def encode_png(pixels: Pixels) -> bytes:
    buffer = BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


@contextmanager
def _opened(source: Path | bytes, name: str = "") -> Iterator[Image.Image]:
    name = str(source) if isinstance(source, Path) else name
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            file = source if isinstance(source, Path) else BytesIO(source)
            with Image.open(file, formats=_FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                if image.mode == "F":
                    raise ValueError("its pixels are floats, whose range is unknown")
                yield image
    except Image.DecompressionBombError:
        raise BenchError(f"{name} has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise BenchError(f"Cannot read the image {name}: {error}. Replace or remove it.") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow clips 16-bit grey to 255 where it should scale it.
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")

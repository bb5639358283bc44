"""JPEG compression, through a real codec."""

from io import BytesIO

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from pydantic import Field
from torch import Tensor

from bench import Context, Transform, read_image, to_floats, to_pixels

from .differentiable import smooth_jpeg


class Jpeg(Transform):
    """Compresses each image with JPEG before the victim sees it."""

    quality: int = Field(75, ge=1, le=100)
    """libjpeg's quality factor. Colour is subsampled 4:2:0."""

    def transform(self, images: Tensor, context: Context) -> Tensor:
        decoded = [
            read_image(self._encode(Image.fromarray(p)).getvalue()) for p in to_pixels(images)
        ]
        return to_floats(np.stack(decoded), images.device)

    def approximate(self, images: Tensor, context: Context) -> Tensor:
        # The codec's own tables, read back from a file that it wrote.
        tables = JpegImageFile(self._encode(Image.new("RGB", (16, 16)))).quantization
        luma, chroma = (images.new_tensor(tables[index]).view(8, 8) for index in (0, 1))
        return smooth_jpeg(images, luma, chroma)

    def _encode(self, image: Image.Image) -> BytesIO:
        file = BytesIO()
        image.save(file, "JPEG", quality=self.quality, subsampling="4:2:0")
        file.seek(0)
        return file

"""JPEG compression, through a real codec."""

from io import BytesIO

import numpy as np
from PIL import Image
from pydantic import Field
from torch import Tensor

from bench import Context, Defended, Defense, read_image, to_floats, to_pixels


class Jpeg(Defense):
    """Compresses each image with JPEG before the victim sees it."""

    quality: int = Field(75, ge=1, le=100)
    """libjpeg's quality factor. Colour is subsampled 4:2:0."""

    def defend(self, classifier: Defended, context: Context) -> Defended:
        return lambda images: classifier(self.compressed(images))

    def compressed(self, images: Tensor) -> Tensor:
        decoded = []
        for pixels in to_pixels(images):
            file = BytesIO()
            Image.fromarray(pixels).save(file, "JPEG", quality=self.quality, subsampling="4:2:0")
            decoded.append(read_image(file.getvalue()))
        return to_floats(np.stack(decoded), images.device)

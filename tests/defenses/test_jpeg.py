import io

import numpy as np
import pytest
from PIL import Image

from bench import to_floats, to_pixels
from bench.defenses.jpeg import Jpeg


@pytest.mark.parametrize("quality", [10, 75])
def test_equals_a_pillow_round_trip(quality):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 21, 21, 3), dtype=np.uint8)
    seen = Jpeg(quality=quality).defend(lambda images: images, None)(to_floats(pixels))
    for original, ours in zip(pixels, to_pixels(seen), strict=True):
        file = io.BytesIO()
        Image.fromarray(original).save(file, "JPEG", quality=quality)
        np.testing.assert_array_equal(ours, np.asarray(Image.open(file)))

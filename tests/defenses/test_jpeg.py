import io

import numpy as np
import pytest
import torch
from PIL import Image

from bench import to_floats, to_pixels
from bench.defenses.jpeg.defense import Jpeg


@pytest.mark.parametrize("quality", [10, 75])
def test_equals_a_pillow_round_trip(quality):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 21, 21, 3), dtype=np.uint8)
    seen = Jpeg(quality=quality).defend(lambda images: images, None)(to_floats(pixels))
    for original, ours in zip(pixels, to_pixels(seen), strict=True):
        file = io.BytesIO()
        Image.fromarray(original).save(file, "JPEG", quality=quality)
        np.testing.assert_array_equal(ours, np.asarray(Image.open(file)))


@pytest.mark.parametrize("quality", [30, 75])
def test_the_smooth_version_follows_the_codec(quality):
    coarse = np.random.default_rng(0).integers(40, 215, (10, 10, 3), dtype=np.uint8)
    images = to_floats(np.array(Image.fromarray(coarse).resize((40, 40)))[None])
    jpeg = Jpeg(quality=quality)
    real = jpeg.transform(images, None)
    assert (jpeg.approximate(images, None) - real).abs().mean() < (images - real).abs().mean() / 2


def test_the_stand_in_gives_the_codecs_values_and_the_smooth_versions_gradient():
    images = to_floats(np.random.default_rng(0).integers(0, 256, (1, 16, 16, 3), dtype=np.uint8))
    seen = Jpeg().stand_in(lambda images: images, None)(images.requires_grad_())
    assert torch.equal(seen, Jpeg().transform(images, None))
    (ours,) = torch.autograd.grad(seen[0, 0, 3, 3], images)
    (smooth,) = torch.autograd.grad(Jpeg().approximate(images, None)[0, 0, 3, 3], images)
    assert torch.equal(ours, smooth)
    assert ours.count_nonzero() > 1

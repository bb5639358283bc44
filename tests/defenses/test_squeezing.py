from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from scipy import ndimage

from bench import Decision, to_floats, to_pixels
from bench.defenses.squeezers import BitDepth, Median, NonLocalMeans
from bench.defenses.squeezing import FeatureSqueezing

PIXELS = np.random.default_rng(0).integers(100, 112, (2, 13, 13, 3), dtype=np.uint8)


def squeezed(squeezer):
    return to_pixels(squeezer.transform(to_floats(PIXELS), None))


def median(pixels, window=2):
    return ndimage.median_filter(pixels, (1, window, window, 1), mode="reflect")


def non_local_means(pixels):
    options = {"h": 4, "hColor": 4, "templateWindowSize": 3, "searchWindowSize": 11}
    return np.stack([cv2.fastNlMeansDenoisingColored(image, **options) for image in pixels])


@pytest.mark.parametrize("window", [2, 3, 4, 5])
def test_median_equals_scipys(window):
    np.testing.assert_array_equal(squeezed(Median(window=window)), median(PIXELS, window))


def test_non_local_means_equals_opencvs():
    np.testing.assert_array_equal(squeezed(NonLocalMeans()), non_local_means(PIXELS))
    assert (squeezed(NonLocalMeans()) != PIXELS).mean() > 0.5


def test_bit_depth_rounds_to_31_steps():
    ramp = np.arange(256, dtype=np.float32) / 255
    np.testing.assert_array_equal(
        BitDepth().transform(torch.from_numpy(ramp), None), np.rint(31 * ramp) / 31
    )


def test_the_score_is_the_largest_l1_shift_of_the_probabilities():
    weights = torch.randn(3 * 13 * 13, 4, generator=torch.Generator().manual_seed(0))

    def probabilities(images):
        return (images.flatten(1) @ weights).softmax(1)

    images = to_floats(PIXELS)
    views = [
        (31 * images).round() / 31,
        to_floats(median(PIXELS)),
        to_floats(non_local_means(PIXELS)),
    ]
    shifts = [(probabilities(images) - probabilities(view)).abs().sum(1) for view in views]
    defended = FeatureSqueezing().defend(
        lambda images: Decision(images.flatten(1) @ weights),
        SimpleNamespace(threshold=0.25, alarm_unit=1),
    )
    torch.testing.assert_close(defended(images).alarm, torch.stack(shifts).amax(0) - 0.25)

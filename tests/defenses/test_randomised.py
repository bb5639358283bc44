"""Random resizing and smoothing."""

from types import SimpleNamespace

import pytest
import torch
from scipy import stats

from bench import Decision
from bench.defenses.random_resize import RandomResize
from bench.defenses.smoothing import Smoothing


@pytest.mark.parametrize(("place", "covered"), [(9, slice(0, 8)), (-9, slice(8, 16))])
def test_an_image_that_does_not_grow_fills_its_corner_of_the_canvas(place, covered):
    context = SimpleNamespace(randn=lambda *_: torch.tensor([[-9.0], [place], [place]]))
    image = torch.rand(1, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    expected = torch.zeros_like(image)
    expected[..., covered, covered] = torch.nn.functional.avg_pool2d(image, 2)
    torch.testing.assert_close(RandomResize(canvas=2).transform(image, context), expected)


def test_the_share_of_votes_is_the_chance_that_noise_crosses_the_boundary():
    def is_bright(images):
        return Decision(torch.stack([0.5 - images.flatten(), images.flatten() - 0.5], 1))

    torch.manual_seed(0)
    context = SimpleNamespace(randn=lambda images, draws: torch.randn(draws, *images.shape))
    decision = Smoothing(sigma=0.1, votes=2000).defend(is_bright, context)(torch.full((1, 1), 0.55))
    assert decision.logits.softmax(1)[0, 1].item() == pytest.approx(stats.norm.cdf(0.5), abs=0.03)

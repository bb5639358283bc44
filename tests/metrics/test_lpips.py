"""LPIPS on VGG16, with its real weights, against its authors' own code."""

import lpips
import pytest
import torch

from bench import load_classifier
from bench.metrics.iqa.metrics import Lpips
from bench.metrics.iqa.vgg_lpips import VGG16
from tests import tiny


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_equals_the_authors_package():
    theirs = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False)
    weights = load_classifier(VGG16).backbone.features.state_dict()
    theirs.net.load_state_dict({k: weights[k.partition(".")[2]] for k in theirs.net.state_dict()})
    clean = torch.rand(3, 3, 40, 56, generator=tiny.seeded("clean"))
    images = torch.stack([clean[0], clean[1].flip(0), clean[2] / 2])
    ours = Lpips().encoder().load(torch.device("cpu"))(images, clean)
    assert ours.tolist() == pytest.approx(
        theirs(images, clean, normalize=True).flatten().tolist(), abs=1e-4
    )
    assert ours[0] == 0 < ours[1]


def test_pyiqas_weights_still_mean_alexnet(tmp_path):
    assert Lpips(weights=tmp_path).encoder().name == "lpips"
    assert Lpips(net="alex").remark().startswith("on AlexNet")

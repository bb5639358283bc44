import pytest
import timm
import torch
import torch.nn.functional as F

from bench import BenchError
from bench.attacks.gradients import grad_cam
from tests.tiny import randomised, seeded

IMAGES = torch.rand(2, 3, 64, 64, generator=seeded("images"))
CLASSES = torch.tensor([0, 2])


@pytest.mark.parametrize("name", ["test_resnet", "seresnet18", "densenet121"])
def test_it_is_the_class_activation_map_of_a_pooled_linear_head(name):
    """Selvaraju et al. show that the two are the same, at the last block's output."""
    network = randomised(timm.create_model(name, num_classes=3), name).eval().requires_grad_(False)
    weights = network.get_classifier().weight[CLASSES]
    heat = torch.einsum("nc,nchw->nhw", weights, network.forward_features(IMAGES)).relu()
    heat = F.interpolate(heat[:, None], 64, mode="bilinear")
    assert heat.any()
    expected = heat / heat.amax((2, 3), keepdim=True).clamp(min=1e-20)
    torch.testing.assert_close(grad_cam(network, IMAGES, CLASSES), expected, atol=1e-4, rtol=0)


def test_a_network_with_no_convolution_is_refused():
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(IMAGES[0].numel(), 3))
    with pytest.raises(BenchError, match="needs a classifier with a convolution"):
        grad_cam(network, IMAGES, CLASSES)

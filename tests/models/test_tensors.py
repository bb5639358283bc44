import torch

from bench import to_image


def test_no_gradient_passes_through_a_pixel_at_either_limit():
    samples = torch.tensor([-2.0, -1, 0, 1, 2], requires_grad=True)
    to_image(samples).sum().backward()
    assert samples.grad.tolist() == [0, 0, 0.5, 0, 0]

import torch
import torch.nn.functional as F

from bench.models.meter import Meter, Metered


def test_forward_and_backward_passes_are_each_charged():
    meter = Meter()
    network = Metered(torch.nn.Linear(5, 7).requires_grad_(False), meter)
    inputs = torch.ones(3, 5, requires_grad=True)
    output = network(inputs)
    assert meter.flops == 3 * 2 * 5 * 7
    output.sum().backward()
    assert meter.flops == 2 * 3 * 2 * 5 * 7


def test_attention_is_counted_on_a_cpu():
    meter = Meter()
    meter.run(lambda x: F.scaled_dot_product_attention(x, x, x), torch.ones(1, 2, 6, 8))
    assert meter.flops == 2 * (2 * 2 * 6 * 6 * 8)


def test_attention_that_torch_would_fuse_is_counted():
    attention, meter = torch.nn.MultiheadAttention(8, 2, batch_first=True).eval(), Meter()
    meter.run(lambda x: attention(x, x, x, need_weights=False), torch.ones(1, 6, 8))
    assert meter.flops == 4 * (2 * 6 * 8 * 8) + 2 * (2 * 6 * 6 * 8)

"""What several attacks read from a classifier, beyond its logits."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench import Batch, BenchError, Context

Calls = list[tuple[nn.Module, Any]]
"""Layers and their outputs, in the order in which they finished."""


def towards_goal(sample: Tensor, cases: Batch, context: Context) -> tuple[Tensor, Tensor, Tensor]:
    """∇ log p(goal | sample) for diffusion samples, the victim's logits, and the images."""
    sample = sample.detach().requires_grad_()
    images = context.generator_for(cases).image(sample)
    logits = context.victim(images)
    (gradient,) = torch.autograd.grad(cases.loss(logits), sample)
    return -gradient, logits.detach(), images.detach()


def cross_entropy_gain(logits: Tensor, cases: Batch) -> Tensor:
    """What the ℓ∞ attacks raise, for each case: log p(target), or if untargeted −log p(source)."""
    goal, sign = (cases.source, 1) if cases.target is None else (cases.target, -1)
    return sign * F.cross_entropy(logits, goal, reduction="none")


def shortfall(logits: Tensor, cases: Batch, context: Context) -> Tensor:
    """Carlini and Wagner's loss for each case: how far its lead is from what the run asks for."""
    if context.spends_budget:
        return -cases.lead(logits)
    # It aims a little past the margin, since rounding to 8 bits may take some of the lead back.
    return (context.margin + 1 - cases.lead(logits)).relu()


def unit_mean(gradient: Tensor) -> Tensor:
    return gradient / gradient.abs().mean((1, 2, 3), keepdim=True).clamp(min=1e-30)


def unit_length(gradient: Tensor) -> Tensor:
    return F.normalize(gradient.flatten(1), eps=1e-20).view_as(gradient)


def with_activations(
    network: nn.Module, images: Tensor, layers: Sequence[nn.Module]
) -> tuple[Tensor, list[Tensor]]:
    """A network's output, and that of each of some layers inside it."""
    with _recorded(layers) as calls:
        result = network(images)
    outputs = dict(calls)
    return result, [outputs[layer] for layer in layers]


def grad_cam(victim: nn.Module, images: Tensor, classes: Tensor) -> Tensor:
    """Where the victim's last block finds each class: N × 1 × H × W, scaled to [0, 1]."""
    # timm writes VGG's dense layers as convolutions, in `pre_logits`.
    layers = [layer for name, layer in victim.named_modules() if "pre_logits" not in name]
    with _recorded(layers) as calls:
        logits = victim(images.clone().requires_grad_())
    features = _last_block(calls)
    (gradient,) = torch.autograd.grad(logits.gather(1, classes[:, None]).sum(), features)
    weighted = gradient.float().mean((2, 3), keepdim=True) * features.detach().float()
    heat = F.interpolate(weighted.sum(1, keepdim=True).relu(), images.shape[-2:], mode="bilinear")
    return heat / heat.amax((2, 3), keepdim=True).clamp(min=1e-20)


def _last_block(calls: Calls) -> Tensor:
    """The last output of the size of the last convolution's, after any shortcut has been added."""
    maps = [(layer, out) for layer, out in calls if isinstance(out, Tensor) and out.ndim == 4]
    sizes = [out.shape[2:] for layer, out in maps if isinstance(layer, nn.Conv2d)]
    # A 1×1 map, as in a squeeze-and-excitation layer, says nothing of where.
    if not (sizes := [size for size in sizes if size.numel() > 1]):
        raise BenchError("Grad-CAM needs a classifier with a convolution, and this one has none.")
    return [out for _, out in maps if out.shape[2:] == sizes[-1]][-1]


@contextmanager
def _recorded(layers: Sequence[nn.Module]) -> Iterator[Calls]:
    calls: Calls = []
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(
                layer.register_forward_hook(lambda layer, _, out: calls.append((layer, out)))
            )
        yield calls

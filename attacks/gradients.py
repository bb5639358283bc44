"""What several attacks read from a classifier, beyond its logits."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench import Batch, Context


def towards_goal(sample: Tensor, cases: Batch, context: Context) -> tuple[Tensor, Tensor, Tensor]:
    """∇ log p(goal | sample) for diffusion samples, the victim's logits, and the images."""
    sample = sample.detach().requires_grad_()
    images = context.generator_for(cases).image(sample)
    logits = context.victim(images)
    (gradient,) = torch.autograd.grad(cases.loss(logits), sample)
    return -gradient, logits.detach(), images.detach()


def cross_entropy_gain(logits: Tensor, cases: Batch) -> Tensor:
    """What the ℓ∞ attacks raise: log p(target), or if untargeted −log p(source)."""
    goal, sign = (cases.source, 1) if cases.target is None else (cases.target, -1)
    return sign * F.cross_entropy(logits, goal, reduction="sum")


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
    outputs: dict[nn.Module, Tensor] = {}
    hooks = [
        layer.register_forward_hook(lambda layer, _, output: outputs.update({layer: output}))
        for layer in layers
    ]
    try:
        return network(images), [outputs[layer] for layer in layers]
    finally:
        for hook in hooks:
            hook.remove()


def grad_cam(victim: nn.Module, images: Tensor, classes: Tensor) -> Tensor:
    """Where the victim's last convolution finds each class: N × 1 × H × W, scaled to [0, 1]."""
    # timm writes VGG's dense layers as convolutions, in `pre_logits`.
    convolutions = [
        layer
        for name, layer in victim.named_modules()
        if isinstance(layer, nn.Conv2d) and "pre_logits" not in name
    ]
    logits, (features,) = with_activations(
        victim, images.clone().requires_grad_(), convolutions[-1:]
    )
    (gradient,) = torch.autograd.grad(logits.gather(1, classes[:, None]).sum(), features)
    weighted = gradient.float().mean((2, 3), keepdim=True) * features.detach().float()
    heat = F.interpolate(weighted.sum(1, keepdim=True).relu(), images.shape[-2:], mode="bilinear")
    return heat / heat.amax((2, 3), keepdim=True).clamp(min=1e-20)

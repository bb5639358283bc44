"""Algorithm 2: searching for the attribute weights that fool the victim.

Comments give the paper's line numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench import Batch, Context, Diffusion, Features, Output, Stopping, to_image

if TYPE_CHECKING:
    from .attack import SemDiff


@dataclass(frozen=True)
class Start:
    """What no weight changes for one case: the UNet's work at the first edited step."""

    features: Features
    noise: Tensor
    target: Tensor


class Search:
    def __init__(self, settings: "SemDiff", context: Context) -> None:
        self._settings, self._context = settings, context
        self._functions = nn.ModuleList()
        self._edited = settings.edited(context.generator.timesteps, context.prepared)
        t_boost = settings.t_boost
        self._t_boost = int(context.prepared["t_boost"]) if t_boost == "lpips" else t_boost

    def optimise(self, cases: Batch) -> Iterator[Output]:
        settings = self._settings

        def begin(cases: Batch) -> Iterator[tuple[Start, Tensor, torch.optim.Adam]]:
            # Lines 1 and 2: the noise, and a weight for each edited step and attribute.
            shape = (len(self._edited), len(settings.attributes), 1, 1)
            drawn = settings.init_std * cases.randn(*shape)
            for start, first in zip(self.starts(cases), drawn, strict=True):
                own = first.repeat(1, 1, settings.regions, settings.regions).requires_grad_()
                yield start, own, torch.optim.Adam([own], settings.lr, (settings.momentum, 0.999))

        # Line 3: up to K passes.
        stopping = Stopping(cases, self._context, settings.passes, begin)
        while cases := stopping.cases:
            starts, own_weights, optimizers = zip(*stopping.states, strict=True)
            weights = torch.stack(own_weights).detach().requires_grad_()
            images = self.sample(cases, list(starts), weights)

            # Line 13. A pass reads each step's weights once, so updating them all now is the same.
            (settings.lambda2 * weights.abs().mean((3, 4)).sum()).backward()
            assert weights.grad is not None
            for own, gradient, optimizer in zip(own_weights, weights.grad, optimizers, strict=True):
                own.grad = gradient
                optimizer.step()

            # Lines 25 and 26: a case leaves at its first success.
            yield from stopping.offer(images, mean_weight=weights.abs().flatten(1).mean(1))

    def sample(self, cases: Batch, starts: list[Start], weights: Tensor) -> Tensor:
        """Lines 4 to 23, for weights of shape case × step × attribute × height × width.

        If the weights take a gradient, it leaves that of the classifiers' losses in them.
        """
        generator, guide = self._context.generator_for(cases), self._settings.guide
        features = Features.joined([start.features for start in starts])
        x, noise = features.x, torch.cat([start.noise for start in starts])
        targets, predictions = torch.cat([start.target for start in starts]), []

        # Phase 1, lines 5 to 12: semantic editing.
        for step, t in enumerate(self._edited):
            if step:
                features = generator.encode(x, t, self._settings.layer)
                noise = generator.decode(features)
            shift = self._shift(features, weights[:, step], targets)
            predicted, x = edited_step(generator, x, t, features, noise, shift)
            if guide == "image":
                predictions.append(to_image(predicted))
            elif weights.requires_grad:
                self._loss(to_image(x if guide == "latent" else predicted), cases).backward()
            x = x.detach()

        # Phases 2 and 3, lines 15 to 23: denoising, with fresh noise below t_boost.
        for t in (t for t in generator.timesteps if t < self._edited[-1]):
            x = generator.denoise(x, t, cases.randn(*x.shape[1:]) if t < self._t_boost else None)

        images = to_image(x)
        if guide == "image" and weights.requires_grad:
            # Ours: a change to any P_t is taken to reach the finished image unchanged.
            (gradient,) = torch.autograd.grad(self._loss(images.requires_grad_(), cases), images)
            torch.autograd.backward(predictions, [gradient] * len(predictions))
        return images

    def _shift(self, features: Features, weights: Tensor, targets: Tensor) -> Tensor:
        """Line 7: Δh = Σ w_i F_i(h, t)."""
        maps = F.interpolate(weights, features.h.shape[-2:], mode="bilinear")
        shift = torch.zeros_like(features.h, dtype=maps.dtype)
        for i, function in enumerate(self._functions):
            shift = torch.addcmul(shift, maps[:, i, None], function(features, targets))
        return shift

    def _loss(self, images: Tensor, cases: Batch) -> Tensor:
        """Line 12, apart from the penalty on the weights."""
        loss = cases.loss(self._context.victim(images))
        if lambda1 := self._settings.lambda1:
            logits = self._context.auxiliary(images)
            loss = loss + lambda1 * F.cross_entropy(logits, cases.source, reduction="sum")
        return loss

    def line_search(self, cases: Batch) -> Iterator[Output]:
        """The paper's ablation with one attribute, whose weight grows by equal steps."""
        settings = self._settings
        chosen = [float(attribute == settings.single) for attribute in settings.attributes]
        unit = torch.tensor(chosen, device=self._context.device).expand(len(self._edited), -1)
        stopping = Stopping(cases, self._context, settings.passes, self.starts)
        while cases := stopping.cases:
            sizes = settings.line_step * (unit.new_tensor(stopping.taken) + 1)
            weights = (sizes[:, None, None] * unit)[..., None, None]
            images = self.sample(cases, stopping.states, weights)
            yield from stopping.offer(images, mean_weight=sizes.abs())

    def starts(self, cases: Batch) -> list[Start]:
        settings, context, t = self._settings, self._context, self._edited[0]
        generator, targets = context.generator_for(cases), settings.targets(cases, context)
        features = generator.encode(context.clean_path(cases, t), t, settings.layer)
        noise = generator.decode(features)
        if not self._functions:
            self._functions = settings.new_functions(features, context).requires_grad_(False)
            trained = {name: context.prepared[name] for name in self._functions.state_dict()}
            self._functions.load_state_dict(trained)
        return [Start(features[[row]], noise[[row]], targets[[row]]) for row in range(len(cases))]


def edited_step(
    generator: Diffusion, x: Tensor, t: int, features: Features, noise: Tensor, shift: Tensor
) -> tuple[Tensor, Tensor]:
    """Lines 8, 11 and 23: P_t comes from the shifted features, and the noise from the unshifted."""
    predicted = generator.predict(x, generator.decode(features, shift), t)
    return predicted, generator.step(predicted, noise, t)

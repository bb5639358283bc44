"""What the plain versions share. Each runs a whole batch of targeted cases in every round."""

from dataclasses import dataclass
from math import sqrt

import torch
import torch.nn.functional as F


@dataclass
class Ddim:
    unet: torch.nn.Module
    alphas: list[float]
    timesteps: list[int]
    clip: bool = True

    def alphas_at(self, t):
        """ᾱ at t and at the step that follows it."""
        later = [then for then in self.timesteps if then < t]
        return self.alphas[t], self.alphas[later[0]] if later else 1.0

    def variance(self, t):
        now, then = self.alphas_at(t)
        return (1 - then) / (1 - now) * (1 - now / then)

    def predicted(self, x, noise, t):
        predicted = (x - sqrt(1 - self.alphas[t]) * noise) / sqrt(self.alphas[t])
        return F.hardtanh(predicted) if self.clip else predicted

    def step(self, predicted, noise, t, z=None):
        then, variance = self.alphas_at(t)[1], 0 if z is None else self.variance(t)
        x = sqrt(then) * predicted + sqrt(1 - then - variance) * noise
        return x if z is None else x + sqrt(variance) * z

    def reverse(self, x, t, z=None):
        noise = self.unet(x, t).sample[:, :3]
        return self.step(self.predicted(x, noise, t), noise, t, z)

    def sample(self, x):
        for t in self.timesteps:
            x = self.reverse(x, t)
        return image(x)


def image(sample):
    return F.hardtanh((sample + 1) / 2, 0, 1)


def randn(cases, *shape):
    draws = [torch.randn(shape, generator=generator) for generator in cases.generators]
    return torch.stack(draws).to(cases.clean.device)


def summed_loss(logits, classes):
    return F.cross_entropy(logits, classes, reduction="sum")


def lead(logits, classes):
    others = logits.scatter(1, classes[:, None], -torch.inf).amax(1)
    return logits.gather(1, classes[:, None])[:, 0] - others


def first_successes(rounds, victim, cases, margin):
    """Keeps each case's first success, or else its closest image, until all have succeeded.

    A round is its images, then the victim's logits if it has them, then which cases may stop.
    """
    kept, best = cases.clean.clone(), torch.full_like(cases.target, -torch.inf, dtype=torch.float)
    for images, logits, allowed in rounds:
        surplus = None if logits is None else lead(logits, cases.target) - margin
        if surplus is None or ((surplus >= 0) & (best < 0)).any():
            surplus = lead(victim((images * 255).round() / 255), cases.target) - margin
        if allowed is not None:
            surplus = torch.where(allowed, surplus, surplus.clamp(max=-1e-6))
        closer = (best < 0) & (surplus > best)
        kept[closer], best[closer] = images[closer], surplus[closer]
        if (best >= 0).all():
            break
    return (kept * 255).round() / 255

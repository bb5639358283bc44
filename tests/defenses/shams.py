"""Defenses that add no robustness, and only get in an attack's way. Each is a known failure."""

import torch

import bench


class ScaledLogits(bench.Defense):
    scale: float = 100

    def defend(self, classifier, context):
        return lambda images: bench.Decision(self.scale * classifier(images).logits)


class Saturating(bench.Defense):
    """A softmax at a low temperature, as distillation leaves it."""

    def defend(self, classifier, context):
        return lambda images: bench.Decision((100 * classifier(images).logits).softmax(1))


class Rounding(bench.Defense):
    def defend(self, classifier, context):
        return lambda images: classifier((images * 127).round() / 127)


class Detached(bench.Defense):
    def defend(self, classifier, context):
        return lambda images: classifier(images.detach())


class SlightNoise(bench.Defense):
    def draws(self):
        return 2

    def defend(self, classifier, context):
        return lambda images: classifier(images + 0.01 * torch.randn(images.shape).to(images))


class ScaledDetector(bench.Detector):
    """Rejects images that are rougher than clean ones."""

    scale: float = 1

    def scorer(self, classifier, context):
        def score(images, logits):
            return self.scale * sum(images.diff(dim=d).square().mean((1, 2, 3)) for d in (2, 3))

        return score

"""Finds what is wrong with a classifier, from its answers on clean cases."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import comb

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import BenchError
from ..models.classifier import Regrouped
from ..models.device import true_float32
from ..models.loaded import Models
from ..models.tensors import decode_batch
from ..tasks.case import Case
from ..tasks.networks import Network

_FEW = 4
_IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def _imagenet(images: Tensor) -> tuple[Tensor, Tensor]:
    mean, std = (images.new_tensor(each).view(3, 1, 1) for each in _IMAGENET)
    return mean, std


_REMEDIES: dict[str, Callable[[Tensor], Tensor]] = {
    f"normalised as for ImageNet: set mean = {_IMAGENET[0]} and std = {_IMAGENET[1]}": (
        lambda x: (x - _imagenet(x)[0]) / _imagenet(x)[1]
    ),
    "scaled to [-1, 1]: set its mean and std to 0.5": lambda x: 2 * x - 1,
    "scaled to [0, 255]: multiply by 255 inside it": lambda x: 255 * x,
    "with ImageNet's normalisation undone: it is applied once too often": (
        lambda x: x * _imagenet(x)[1] + _imagenet(x)[0]
    ),
    "in BGR order: swap the channels inside it": lambda x: x.flip(1),
}


def diagnose(models: Models, victim: Network, cases: Sequence[Case]) -> str | None:
    classifier = models.classifier(victim, exact=True)
    images, sources = _clean(cases, models)
    with _trying(models):
        # Grouping outputs into classes would hide a softmax before it.
        inner = classifier.network
        raw = inner.classifier if isinstance(inner, Regrouped) else classifier
        fault = _wiring_fault(raw, images[:_FEW])
        with torch.no_grad():
            return fault or _accuracy_fault(classifier, images, sources, models.task.classes)


def label_shift(models: Models, model: Network, cases: Sequence[Case]) -> tuple[int, int]:
    """What must be added to the labels for a model to agree, and with how many it then does."""
    images, sources = _clean(cases, models)
    with _trying(models), torch.no_grad():
        said = _predictions(models.classifier(model, exact=True), images)
    n, classes, correct = len(cases), len(models.task.classes), int((said == sources).sum())
    for shift in (-1, 1):
        shifted, hits = sources + shift, int((said == sources + shift).sum())
        # A model that errs on a fifth of all images would hardly give that class so often.
        as_lucky = comb(n, hits) * (0.2 / (classes - 1)) ** hits
        possible = shifted.min() >= 0 and shifted.max() < classes
        if possible and hits >= max(0.5 * n, 3 * correct) and as_lucky < 0.01:
            return shift, hits
    return 0, correct


@contextmanager
def _trying(models: Models) -> Iterator[None]:
    """A model has answered for one image when it was loaded. These are its first batches."""
    try:
        with models.seeded(0), true_float32():
            yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise BenchError(
            f"A model takes one image, but not a batch: {str(error).strip().splitlines()[-1]}. If "
            "it was traced, give the module itself, or write x.shape[0] for len(x)."
        ) from error


def _clean(cases: Sequence[Case], models: Models) -> tuple[Tensor, Tensor]:
    images = decode_batch((case.clean.payload() for case in cases), models.device)
    return images, torch.tensor([case.source for case in cases], device=models.device)


def _predictions(classifier: nn.Module, images: Tensor) -> Tensor:
    return torch.cat([classifier(batch).argmax(1) for batch in images.split(16)])


def _wiring_fault(classifier: nn.Module, images: Tensor) -> str | None:
    with torch.no_grad():
        # Noise joins them, so that even a lone case has neighbours unlike itself.
        together = classifier(torch.cat([images, torch.rand_like(images)]))[: len(images)]
        alone = classifier(images[:1])
    if not together.isfinite().all():
        return "its outputs hold NaN or infinity."
    if (together >= 0).all() and (together.sum(1) - 1).abs().max() < 1e-3:
        return "its outputs are probabilities, and attacks need logits. Remove its softmax."
    if (together[:1] - alone).abs().max() > 1e-3 + 0.01 * together.std():
        return (
            "its answer for an image depends on the rest of the batch, or on chance. Look for "
            "batch statistics, or dropout that stays on."
        )
    images = images.clone().requires_grad_()
    try:
        logits = classifier(images)
        loss = F.cross_entropy(logits, logits.argmin(1))
        (gradient,) = torch.autograd.grad(loss, images)
    except RuntimeError:
        gradient = torch.zeros(1)
    if not (gradient.isfinite().all() and gradient.any()):
        return (
            "its gradients are zero, so attacks get no direction. Look for no_grad, detach or "
            "rounding. A step that is meant to hide them is a defense: attack it with --adaptive."
        )
    return None


def _accuracy_fault(
    classifier: nn.Module, images: Tensor, sources: Tensor, classes: Sequence[str]
) -> str | None:
    said, n = _predictions(classifier, images), len(images)
    if not _near_chance(correct := int((said == sources).sum()), n, len(classes)):
        return None
    found = f"it gets {correct} of {n} clean images right, with {len(classes)} classes."
    rates = {
        cure: float((_predictions(classifier, change(images)) == sources).float().mean())
        for cure, change in _REMEDIES.items()
    }
    if rates[cure := max(rates, key=lambda cure: rates[cure])] >= 0.75:
        return f"{found} It gets {rates[cure]:.0%} of them when they are {cure}."
    pairs = Counter(zip(sources.tolist(), said.tolist(), strict=True)).most_common()
    usual = {source: output for (source, output), _ in reversed(pairs)}
    consistent = sum(count for (source, output), count in pairs if usual[source] == output)
    if len({*usual.values()}) == len(usual) and consistent >= max(0.75 * n, 2 * len(usual)):
        swaps = [f"{classes[o]!r} for {classes[s]!r}" for s, o in sorted(usual.items()) if s != o]
        return (
            f"{found} It steadily says {', '.join(swaps[:3])}, so its classes may be in another "
            "order: list the task's order in its `outputs`."
        )
    return f"{found} Check its weights, its normalisation and the order of its classes."


def _near_chance(correct: int, n: int, classes: int) -> bool:
    """At most a fifth of the way from chance to perfect, and too low to be bad luck."""
    as_unlucky = sum(comb(n, k) * 0.8**k * 0.2 ** (n - k) for k in range(correct + 1))
    return correct / n <= 0.2 + 0.8 / classes and as_unlucky < 0.02

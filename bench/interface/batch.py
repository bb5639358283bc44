"""Cases as tensors, the form in which attacks get them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..keys import seed_of
from ..models.anchor import Memo
from ..models.tensors import decode_batch
from ..tasks.case import Case, Stream
from .decision import Decision


@dataclass(frozen=True)
class Batch:
    index: tuple[int, ...]
    """Each case's number."""
    clean: Tensor
    """N × 3 × H × W floats in [0, 1]."""
    mask: Tensor
    """N × 1 × H × W, true where a masked attack may change pixels."""
    noise: Tensor
    """The starting noise from which the generator sampled each clean image, or will invert it."""
    source: Tensor
    target: Tensor | None
    """None when the task is untargeted."""
    generators: tuple[torch.Generator, ...]
    inversions: tuple[Memo, ...] = ()
    """For real images, where the generator keeps what it has found of each. Samples have none."""

    @classmethod
    def of(cls, cases: Sequence[Case], device: torch.device) -> "Batch":
        clean = decode_batch((case.clean.payload() for case in cases), device)
        size = clean.shape[-1]
        noise = [starting_noise(c.stream, c.index, c.origin.attempt, size) for c in cases]
        targets = [case.target for case in cases]
        return cls(
            tuple(case.index for case in cases),
            clean,
            torch.stack([_mask(case, image) for case, image in zip(cases, clean, strict=True)]),
            torch.stack(noise).to(device),
            torch.tensor([case.source for case in cases], device=device),
            None if None in targets else torch.tensor(targets, device=device),
            tuple(torch.Generator().manual_seed(case.seed_for("attack")) for case in cases),
            tuple({} for case in cases if case.origin.content),
        )

    @property
    def real(self) -> bool:
        """Whether the clean images come from files, and not from the task's generator."""
        return bool(self.inversions)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, positions: list[int]) -> "Batch":
        return Batch(
            tuple(self.index[position] for position in positions),
            self.clean[positions],
            self.mask[positions],
            self.noise[positions],
            self.source[positions],
            None if self.target is None else self.target[positions],
            tuple(self.generators[position] for position in positions),
            tuple(self.inversions[position] for position in positions if self.real),
        )

    def randn(self, *shape: int) -> Tensor:
        """Draws N × shape normal numbers, each row from its case's own generator."""
        draws = [torch.randn(shape, generator=generator) for generator in self.generators]
        drawn, device = torch.stack(draws), self.clean.device
        # From pinned memory, the copy does not wait for the work that the GPU has queued.
        return (
            drawn.pin_memory().to(device, non_blocking=True)
            if device.type == "cuda"
            else drawn.to(device)
        )

    def aim(self, logits: Tensor) -> Tensor:
        """The class to move towards: the target, or if untargeted the likeliest wrong class."""
        return _without(logits, self.source).argmax(1) if self.target is None else self.target

    def loss(self, logits: Tensor) -> Tensor:
        """The cross-entropy that an attack lowers, summed over the cases."""
        return F.cross_entropy(logits, self.aim(logits), reduction="sum")

    def with_alarm_in_logits(self, decision: Decision) -> Tensor:
        """Logits in which an alarm lowers the target, or if untargeted raises the source."""
        if decision.alarm is None:
            return decision.logits
        goal, sign = (self.source, 1) if self.target is None else (self.target, -1)
        penalty = F.softplus(decision.alarm)[:, None] * F.one_hot(goal, decision.logits.shape[1])
        return decision.logits + sign * penalty

    def lead(self, logits: Tensor) -> Tensor:
        """By how many logits each case succeeds. It is negative where the case fails."""
        return lead_of(logits, self.source, self.target)


def lead_of(logits: Tensor, source: Tensor, target: Tensor | None) -> Tensor:
    return -_advantage(logits, source) if target is None else _advantage(logits, target)


def starting_noise(stream: Stream, index: int, attempt: int, size: int) -> Tensor:
    generator = torch.Generator().manual_seed(seed_of(stream, index, attempt, "noise"))
    return torch.randn(3, size, size, generator=generator)


def _mask(case: Case, clean: Tensor) -> Tensor:
    if case.mask is None:
        return torch.ones_like(clean[:1], dtype=torch.bool)
    brightness = decode_batch([case.mask.payload()], clean.device)[0].amax(0, keepdim=True)
    # Relative to the brightest pixel, so that masks of 0 and 1 read like those of 0 and 255.
    return brightness > brightness.max() / 2


def _without(logits: Tensor, classes: Tensor) -> Tensor:
    return logits.scatter(1, classes[:, None], -torch.inf)


def _advantage(logits: Tensor, classes: Tensor) -> Tensor:
    return logits.gather(1, classes[:, None])[:, 0] - _without(logits, classes).amax(1)

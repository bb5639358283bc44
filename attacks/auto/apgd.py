"""APGD (Croce and Hein): signed steps with momentum, whose size halves when progress stalls.

Libraries have it, but none aims at a given target, weighs a detector's alarm or gives a case the
same result in any batch.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from math import ceil

import torch
from torch import Tensor

from bench import Batch, Decision, Defended, rounded

from .best import BestImages, rating
from .pace import Pace

_NEW_STEP_SHARE = 0.75
# The step is halved if fewer than this share of the steps since the last checkpoint gained.
_GAINING_SHARE = 0.75
_EARLIEST = 30


@dataclass
class _Search:
    """Each field has a row for each running case."""

    x: Tensor
    before: Tensor
    step: Tensor
    gain: Tensor
    gaining_steps: Tensor
    best_x: Tensor
    best_gain: Tensor
    best_gradient: Tensor
    gain_to_beat: Tensor
    """The best gain at the last checkpoint, or -∞ if the step was halved there."""

    def __getitem__(self, rows: list[int]) -> "_Search":
        return _Search(*(getattr(self, field.name)[rows] for field in fields(self)))


def apgd(
    best: BestImages,
    eps: float,
    classifier: Defended,
    steps: int,
    gain: Callable[[Decision, Batch], Tensor],
    trusted: bool = True,
    gives_up: bool = False,
) -> None:
    """Raises `gain`. Unless the classifier is `trusted`, every image goes to the real defense.

    If it `gives_up` on cases that gain too slowly, the gain must be a lead.
    """
    rows, checkpoints = best.standing, _checkpoints(steps)
    cases = best.attend(rows)
    uniform = (cases.randn(*cases.clean.shape[1:]) / 2**0.5).erf()
    x = _into_ball(cases.clean + eps * uniform, cases, eps)
    lowest = x.new_full((len(x), 1, 1, 1), -torch.inf)
    size, none = torch.full_like(lowest, 2 * eps), torch.zeros_like(lowest)
    s = _Search(x, x, size, lowest, none, x, lowest, torch.zeros_like(x), lowest)
    # The first steps are too long to say anything of the pace, until the step has been halved.
    pace = Pace(steps + 1, earliest=max(_EARLIEST, steps * _EARLIEST // 100))
    for k in range(steps + 1):
        images = rounded(s.x).requires_grad_()
        decision = classifier(images)
        gains = gain(decision, cases)
        gradient = _gradient(gains, images)
        best.offer(rows, images.detach(), rating(decision, cases) if trusted else None)

        gains = gains.detach().view_as(s.gain)
        s.gaining_steps, s.gain, better = (
            s.gaining_steps + (gains > s.gain),
            gains,
            gains > s.best_gain,
        )
        s.best_x, s.best_gradient = (
            s.x.where(better, s.best_x),
            gradient.where(better, s.best_gradient),
        )
        s.best_gain = gains.where(better, s.best_gain)
        if k in checkpoints:
            stalled = (s.gaining_steps < _GAINING_SHARE * checkpoints[k]) | (
                s.best_gain <= s.gain_to_beat
            )
            s.step = torch.where(stalled, s.step / 2, s.step)
            s.x, gradient = s.best_x.where(stalled, s.x), s.best_gradient.where(stalled, gradient)
            s.gain_to_beat = s.best_gain.where(~stalled, -torch.inf)
            s.gaining_steps = torch.zeros_like(s.gaining_steps)

        z = _into_ball(s.x + s.step * gradient.sign(), cases, eps)
        share = _NEW_STEP_SHARE if k else 1
        moved = s.x + share * (z - s.x) + (1 - share) * (s.x - s.before)
        s.before, s.x = s.x, _into_ball(moved, cases, eps)

        # With no gradient, a case would stand still for the rest of the run.
        alive = gradient.flatten(1).any(1).tolist()
        hopeful = pace.hopeful(rows, gains) if gives_up else alive
        unfinished = best.unfinished(rows, at_margin=True)
        running = [at for at in unfinished if alive[at] and hopeful[at]]
        if not running:
            return
        if len(running) < len(rows):
            rows, s = [rows[at] for at in running], s[running]
            cases = best.attend(rows)
    best.offer(rows, rounded(s.best_x))


def _checkpoints(steps: int) -> dict[int, int]:
    """Maps each step at which progress is checked to the number of steps since the last check."""
    found, last, percent, gap = {}, 0, 22, 22
    while percent < 100:
        if (step := ceil(percent * steps / 100)) > last:
            found[step], last = step - last, step
        gap = max(gap - 3, 6)
        percent += gap
    return found


def _gradient(gains: Tensor, images: Tensor) -> Tensor:
    """Zero where the defense passes none, so that the other members get their turn."""
    if not gains.requires_grad:
        return torch.zeros_like(images)
    (gradient,) = torch.autograd.grad(gains.sum(), images, materialize_grads=True)
    return gradient.nan_to_num()


def _into_ball(x: Tensor, cases: Batch, eps: float) -> Tensor:
    return x.clamp(cases.clean - eps, cases.clean + eps).clamp(0, 1)

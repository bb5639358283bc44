"""Stopping per case, at the margin that all attacks share."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..models.context import Context
from ..plugins.attack import Output
from .batch import Batch


class Stopping:
    """Follows a search over a batch: each case leaves at its first success.

    A case that never succeeds leaves in the last round, with the image that came closest.
    """

    def __init__(self, cases: Batch, context: Context, rounds: int, begun: float = 0) -> None:
        """`begun` is the share of the attack's work that came before the search."""
        self.cases = cases
        """The cases that are still running."""
        self.rows = list(range(len(cases)))
        """Where they stood in the original batch."""
        self.round = 0
        self._context = context
        self._rounds = rounds
        self._begun = begun
        self._closest: dict[int, tuple[float, Tensor, dict[str, float]]] = {}

    def offer(
        self,
        images: Tensor,
        logits: Tensor | None = None,
        held: Tensor | None = None,
        **notes: Tensor,
    ) -> Iterator[Output]:
        """End a round with an image, and any notes, for each running case. Yields those done.

        The victim's `logits`, if the attack has them, spare a second look at clear failures.
        Cases marked in `held` fail a further test of the attack's own, and go on.
        """
        self.round += 1
        self._context.report(self._begun + (1 - self._begun) * self.round / self._rounds)
        images, running = images.detach(), []
        for position, surplus in enumerate(self._surplus(images, logits, held).tolist()):
            case = self.cases.index[position]
            # Written with `not`, a NaN image is kept too, and the harness reports it.
            if case not in self._closest or not surplus <= self._closest[case][0]:
                noted = {name: values[position].item() for name, values in notes.items()}
                self._closest[case] = (surplus, images[position].clone(), noted)
            if surplus < 0 and self.round < self._rounds:
                running.append(position)
            else:
                _, image, noted = self._closest.pop(case)
                yield Output(case, image, {"rounds": self.round, **noted})
        self.cases = self.cases[running]
        self.rows = [self.rows[position] for position in running]

    def _surplus(self, images: Tensor, logits: Tensor | None, held: Tensor | None) -> Tensor:
        if logits is None:
            surplus = self._context.surplus(images, self.cases)
        else:
            surplus = self.cases.lead(logits.detach()) - self._context.margin
            if hopeful := (surplus >= 0).nonzero()[:, 0].tolist():
                surplus[hopeful] = self._context.surplus(images[hopeful], self.cases[hopeful])
        return surplus if held is None else torch.where(held, surplus.clamp(max=-1e-6), surplus)

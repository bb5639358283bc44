"""Stopping per case, at the margin that all attacks share."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic

import torch
from torch import Tensor
from typing_extensions import TypeVar

from .attack import Output
from .batch import Batch
from .context import Context

State = TypeVar("State", default=None)


class Stopping(Generic[State]):
    """Follows a search over some cases: each leaves at its first success, and the next comes in.

    A case that never succeeds leaves in its last round, with the image that came closest. When
    the task's `effort` is "budget", every case has all its rounds and leaves with its best image.
    """

    def __init__(
        self,
        cases: Batch,
        context: Context,
        rounds: int,
        begin: Callable[[Batch], Iterable[State]] | None = None,
        begun: float = 0,
    ) -> None:
        """`begin` gives each case of a batch a state of the attack's own, which it keeps while it
        runs. `begun` is the share of the attack's work that came before the search."""
        self._all, self._context, self._rounds = cases, context, rounds
        self._begin, self._begun = begin, begun
        self._unfinished = dict.fromkeys(range(len(cases)), 0)
        self._states: dict[int, Any] = {}
        self._closest: dict[int, tuple[float, Tensor, dict[str, float]]] = {}
        self._refill()

    @property
    def states(self) -> list[State]:
        return [self._states[row] for row in self.rows]

    @property
    def taken(self) -> list[int]:
        """How many rounds each running case has had."""
        return [self._unfinished[row] for row in self.rows]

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
        images, noted = images.detach(), {name: each.tolist() for name, each in notes.items()}
        surpluses = self._surplus(images, logits, held).tolist()
        for position, (row, surplus) in enumerate(zip(self.rows, surpluses, strict=True)):
            self._unfinished[row] += 1
            # Written with `not`, a NaN image is kept too, and the harness reports it.
            if row not in self._closest or not surplus <= self._closest[row][0]:
                own = {name: values[position] for name, values in noted.items()}
                self._closest[row] = (surplus, images[position].clone(), own)
            goes_on = self._context.spends_budget or surplus < 0
            if not (goes_on and self._unfinished[row] < self._rounds):
                _, image, own = self._closest.pop(row)
                self._states.pop(row, None)
                yield Output(
                    self._all.index[row], image, {"rounds": self._unfinished.pop(row), **own}
                )
        share = sum(self._unfinished.values()) / (self._rounds * len(self._unfinished) or 1)
        self._context.report(self._begun + (1 - self._begun) * share)
        self._refill()

    def _refill(self) -> None:
        size = self._context.batch_size
        self.rows = list(self._unfinished)[:size]
        """Where the running cases stand among all that the attack was given."""
        if self._begin and not self._states.keys() >= {*self.rows}:
            # A whole batch at once, and not each newcomer alone.
            rows = [row for row in self._unfinished if row not in self._states][:size]
            self._context.attend(newcomers := self._all[rows])
            self._states |= zip(rows, self._begin(newcomers), strict=True)
        self.cases = self._all[self.rows]
        """The cases that are running: no more than the batch size, and none at the end."""
        self._context.attend(self.cases)

    def _surplus(self, images: Tensor, logits: Tensor | None, held: Tensor | None) -> Tensor:
        if logits is None:
            surplus = self._context.surplus(images, self.cases)
        else:
            surplus = self.cases.lead(logits.detach()) - self._context.margin
            # A second look decides whether to stop, or whether a stand-in told the truth.
            checks = self._context.adaptive or not self._context.spends_budget
            if checks and (hopeful := (surplus >= 0).nonzero()[:, 0].tolist()):
                self._context.attend(looked_at := self.cases[hopeful])
                surplus[hopeful] = self._context.surplus(images[hopeful], looked_at)
                self._context.attend(self.cases)
        return surplus if held is None else torch.where(held, surplus.clamp(max=-1e-6), surplus)

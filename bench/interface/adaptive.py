"""A defended victim as an adaptive attack meets it: in units that the defense cannot choose."""

from collections import defaultdict
from dataclasses import asdict, dataclass

import torch
from torch import Tensor, nn

from ..errors import BenchError
from .batch import Batch
from .decision import Decision, Defended

# A clean image's alarm is typically this far below zero, where softplus has almost let go of it.
_CLEAN_ALARM = 4.0


@dataclass
class Trace:
    """What became of an attack's looks at one case. The harness finds signs of failure in it."""

    looks: int = 0
    first_fooled: int | None = None
    gradients: int = 0
    dead_gradients: int = 0
    """How many were zero or not finite."""


class Adaptive:
    cases: Batch
    """The cases that the attack is working on."""

    def __init__(
        self, real: Defended, stand_in: Defended, draws: int, victim: nn.Module, clean: Tensor
    ) -> None:
        """A few `clean` images fix the units, in which the logits spread as the victim's own do."""
        self.real, self._stand_in = (_in_units(each, victim, clean) for each in (real, stand_in))
        self.draws = draws
        self._traces: defaultdict[int, Trace] = defaultdict(Trace)

    def stand_in(self, images: Tensor) -> Decision:
        """The differentiable version of the defense, averaged over its random draws."""
        draws, images = max(self.draws, 1), images.view_as(images)
        drawn = self._stand_in(images.repeat(draws, 1, 1, 1))
        logits = drawn.logits.unflatten(0, (draws, -1)).mean(0)
        alarm = None if drawn.alarm is None else drawn.alarm.view(draws, -1).mean(0)
        # With another number of images, nothing says which cases they are.
        if len(images) == len(self.cases):
            self._watch(images, Decision(logits, alarm))
        return Decision(logits, alarm)

    def take_trace(self, case: int) -> dict[str, int | None]:
        return asdict(self._traces.pop(case, Trace()))

    def _watch(self, images: Tensor, decision: Decision) -> None:
        traces = [self._traces[case] for case in self.cases.index]
        fooled = self.cases.lead(decision.logits) > 0
        if decision.alarm is not None:
            fooled &= decision.alarm <= 0
        for trace, is_fooled in zip(traces, fooled.tolist(), strict=True):
            trace.looks += 1
            trace.first_fooled = trace.first_fooled or (trace.looks if is_fooled else None)

        def count(gradient: Tensor) -> None:
            alive = gradient.flatten(1).any(1) & gradient.flatten(1).isfinite().all(1)
            for trace, is_alive in zip(traces, alive.tolist(), strict=True):
                trace.gradients += 1
                trace.dead_gradients += not is_alive

        if images.requires_grad and decision.logits.requires_grad:
            images.register_hook(count)
        elif images.requires_grad:
            count(torch.zeros_like(images))


class StandIn(nn.Module):
    """Gives plain logits, so that any attack on a classifier becomes an attack on the defense."""

    def __init__(self, adaptive: Adaptive, victim: nn.Module) -> None:
        super().__init__()
        self.adaptive = adaptive
        # Attack libraries look at a model's parameters to find its device.
        self.victim = victim

    def forward(self, images: Tensor) -> Tensor:
        decision = self.adaptive.stand_in(images)
        if images.requires_grad and torch.is_grad_enabled() and not decision.logits.requires_grad:
            raise BenchError(
                "The defense passes no gradient, so --adaptive would overstate it. Give it a "
                "stand_in(), or subclass bench.Transform, which has one. Or use --attack auto."
            )
        return self.adaptive.cases.with_alarm_in_logits(decision)


@torch.no_grad()
def _in_units(classifier: Defended, victim: nn.Module, clean: Tensor) -> Defended:
    typical = classifier(clean)
    logit_unit = _usable(_spread(typical.logits) / _spread(victim(clean)))
    alarm_unit = (
        1 if typical.alarm is None else _usable(typical.alarm.abs().median()) / _CLEAN_ALARM
    )

    def rescaled(images: Tensor) -> Decision:
        decision = classifier(images)
        alarm = None if decision.alarm is None else decision.alarm / alarm_unit
        return Decision(decision.logits / logit_unit, alarm)

    return rescaled


def _spread(logits: Tensor) -> Tensor:
    return logits.double().std(1).nanmean()


def _usable(unit: Tensor) -> float:
    return float(unit) if unit.isfinite() and unit > 0 else 1.0

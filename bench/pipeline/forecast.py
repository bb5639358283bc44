"""`--dry-run`: what a run would have to compute, and for how long."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from ..errors import BenchError
from ..plugins.base import Role
from ..tasks.models import Pretrained
from .harness import Harness, Victim
from .images import AttackStep
from .plan import Plan
from .sampled_cases import SampledCases

# cifar10 accepts about one candidate in four.
_CANDIDATES = 4


@dataclass(frozen=True)
class Work:
    step: str
    cached: int
    missing: int
    seconds: float | None
    basis: str


def forecast(harness: Harness, planned: Plan) -> Iterator[Work]:
    """It stores no result and downloads no weights. It times a pass through those that are here."""
    pace = _Pace(harness)
    cases, victim = planned.jobs[0].step.case_set, planned.jobs[0].step.victim
    ready = len(cases.source.stored_prefix(cases.n))
    sampling: Mapping[Role, float] = {}
    if isinstance(cases.source, SampledCases) and harness.task.generator:
        ready = max(ready, min(cases.source.shipped_count(), cases.n))
        sampling = {"generator": _CANDIDATES * harness.task.generator.steps}
    yield pace.work("clean cases", ready, cases.n - ready, sampling, victim, "about")

    for prepared in planned.untrained:
        budget = prepared.choice.plugin().preparation().budget(harness.task)
        yield pace.work(f"train {prepared.choice.label}", 0, 1, budget, prepared.victim, "about")

    verdicts = 0
    for job in planned.jobs:
        step, stored = job.step, job.step.stored()
        missing = step.case_set.n - len(stored)
        verdicts += missing * (len(job.scored_by) + len(harness.task.judges))
        if stored:
            seconds = missing * fmean(entry.record["seconds"] for entry in stored)
            yield Work(_name(step), len(stored), missing, seconds, "as its cached cases took")
            continue
        uses = step.attack.description.step.uses
        budget = step.attack.plugin().budget(harness.task) if uses else {}
        if budget is not None:
            budget = None if step.against else {r: p for r, p in budget.items() if r in uses}
        yield pace.work(_name(step), 0, missing, budget, step.victim, "at most")
    if verdicts:
        yield pace.work(
            "verdicts on the new images", 0, verdicts, {"victim": 1}, victim, "at least"
        )


def _name(step: AttackStep) -> str:
    if "victim" not in step.attack.description.step.uses:
        return step.attack.label
    adaptive = f", adaptive to {step.against.chain.label}" if step.against else ""
    return f"{step.attack.label} against {step.victim.label}{adaptive}"


class _Pace:
    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._seconds = cache(self._time)

    def work(
        self,
        step: str,
        cached: int,
        missing: int,
        budget: Mapping[Role, float] | None,
        victim: Victim,
        bound: str,
    ) -> Work:
        if not missing or budget == {}:
            return Work(step, cached, missing, 0, "")
        if budget is None:
            return Work(step, cached, missing, None, "unknown until a case of it has run")
        try:
            each = sum(passes * self._seconds(role, victim) for role, passes in budget.items())
        except BenchError:
            return Work(step, cached, missing, None, "unknown until `bench fetch` has its models")
        return Work(step, cached, missing, each * missing, f"{bound}, from timing its models")

    def _time(self, role: Role, victim: Victim) -> float:
        """Seconds for one image's pass through a model."""
        import torch

        from ..models.context import Context
        from ..models.files import fetch

        harness, size = self._harness, self._harness.task.size
        model = victim.model if role == "victim" else harness.task.models([role])[role]
        if isinstance(model, Pretrained):
            fetch(model, offline=True)
        context = Context(harness.models, victim.model, [role])
        network, n = getattr(context, role), min(harness.attack_batch_size, 8)
        images = torch.rand(n, 3, size, size, device=context.device)
        classes = images.new_zeros(n, dtype=torch.long)
        for _ in ("warming up", "timed"):
            start = time.perf_counter()
            if role == "generator":
                output = network.given(classes).noise(network.start(images), 0)
            elif role == "gan":
                output = network(images.new_zeros(n, context.gan_latent), classes)
            else:
                output = network(images)
            output.sum().item()  # It waits for a GPU.
        return (time.perf_counter() - start) / n

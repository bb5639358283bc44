"""The rules that a metric must keep. Each method's docstring names one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import isclose, isfinite

from ..pipeline.case_set import CaseSet
from ..pipeline.defended import DefendedVictim
from ..pipeline.figures import measure
from ..pipeline.images import AttackStep
from ..pipeline.plan import CONTROL, UNDEFENDED, Job, Plan, case_source
from ..pipeline.quality import Quality
from ..pipeline.results import Row
from ..pipeline.runner import rows_of
from ..plugins.chain import choose_chains
from ..plugins.choice import choose
from ..plugins.metric import Estimate, Unavailable
from .subject import CASES, Subject, require


class MetricChecks(Subject):
    def check_figure(self) -> None:
        """gives a finite figure inside its interval, or says why it has none"""
        self._require_sound(range(CASES))

    def check_one_case(self) -> None:
        """copes with a single case"""
        self._require_sound([0])

    def check_order(self) -> None:
        """does not depend on the order of the cases"""
        one, other = self._figure(range(CASES)), self._figure(range(CASES)[::-1])
        if isinstance(one, Estimate) and isinstance(other, Estimate):
            require(isclose(one.value, other.value, rel_tol=1e-6), "Treat the cases as a set.")

    def _require_sound(self, positions: Sequence[int]) -> None:
        if isinstance(figure := self._figure(positions), Unavailable):
            return
        require(isfinite(figure.value), "Return bench.Unavailable(reason) in place of NaN.")
        require(1 <= figure.n <= len(positions), f"Its n is {figure.n}, of {len(positions)} cases.")
        if figure.low is not None and figure.high is not None:
            require(figure.low <= figure.value <= figure.high, f"{figure} lies outside itself.")

    def _figure(self, positions: Sequence[int]) -> Estimate | Unavailable:
        entries = list(self._row.images.entries.items())
        images = replace(self._row.images, entries=dict(entries[at] for at in positions))
        outcomes = [self._row.outcomes[at] for at in positions]
        return measure(self._quality, [self.choice], images, outcomes)[self.choice.label]

    @cached_property
    def _quality(self) -> Quality:
        return Quality(self.harness.store, self.harness.device, CASES, self.harness.task)

    @cached_property
    def _row(self) -> Row:
        """The control's, undefended."""
        harness, task, store = self.harness, self.harness.task, self.harness.store
        clean, cases = choose("attack", CONTROL, task, store), case_source(harness, 0)
        step = AttackStep(harness, clean, self.victim, CaseSet(cases, CASES))
        scorer = DefendedVictim(harness, self.victim, *choose_chains([UNDEFENDED], task, store))
        return next(
            rows_of(harness, self._quality, Plan([Job(step, [scorer], clean.identity)], []))
        )

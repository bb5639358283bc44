"""The rules that a metric must keep. Each method's docstring names one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import isclose

from ..pipeline.metrics import Measurer
from ..pipeline.plan import CONTROL, UNDEFENDED
from ..pipeline.results import Row
from ..records import Estimate, Figure, Unavailable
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
        require(1 <= figure.n <= len(positions), f"Its n is {figure.n}, of {len(positions)} cases.")
        if figure.low is not None and figure.high is not None:
            require(figure.low <= figure.value <= figure.high, f"{figure} lies outside itself.")

    def _figure(self, positions: Sequence[int]) -> Figure:
        entries = list(self._row.images.entries.items())
        images = replace(self._row.images, entries=dict(entries[at] for at in positions))
        outcomes = [self._row.outcomes[at] for at in positions]
        measurer = Measurer(self.task, self.store, self.machine)
        return measurer.row([self.choice], images, outcomes)[self.choice.label]

    @cached_property
    def _row(self) -> Row:
        """The row of the clean images, undefended."""
        planner, catalog = self.planner, self.planner.catalog
        scored_by = [planner.defended(self.victim, *catalog.chains([UNDEFENDED]))]
        job = planner.job(catalog.choose("attack", CONTROL), self.case_set, self.victim, scored_by)
        return self.row_of(job)

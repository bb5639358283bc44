"""Calls a metric's own code, and checks the figure that it returns."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING, Any

from ..errors import BenchError
from ..plugins.choice import Choice
from ..records import Estimate, Figure, Outcome, Unavailable
from ..registry.blame import running

if TYPE_CHECKING:
    from ..interface.image_metric import Vectors


def measured(metric: Choice, outcomes: Sequence[Outcome]) -> Figure:
    # The other metrics get the same outcomes, so it is given a copy.
    own = [replace(outcome, notes=dict(outcome.notes)) for outcome in outcomes]
    return _figure(metric, "measure", own)


def summarised(
    metric: Choice,
    vectors: "Vectors",
    reference: "Vectors | None",
    twins: list[tuple[int, int]] | None = None,
) -> Figure:
    if twins is None:
        return _figure(metric, "summarise", vectors, reference)
    return _figure(metric, "summarise_twins", vectors, reference, twins)


def _figure(metric: Choice, method: str, *arguments: Any) -> Figure:
    with running(subject := f"The metric {metric.label}"):
        figure = getattr(metric.plugin(), method)(*arguments)
        if isinstance(figure, Unavailable):
            return Unavailable(str(figure.reason))
        if not isinstance(figure, Estimate):
            raise BenchError(
                f"{subject} returned {figure!r:.80}. Return bench.Estimate(value, low, high, n)."
            )
        # NumPy's and torch's numbers become Python's, which can be stored.
        bounds = {name: getattr(figure, name) for name in ("low", "high", "control")}
        numbers: dict[str, Any] = {n: float(each) for n, each in bounds.items() if each is not None}
        figure = replace(figure, value=float(figure.value), n=int(figure.n), **numbers)
    if not all(map(isfinite, (figure.value, *numbers.values()))):
        raise BenchError(f"{subject} gave {figure}. Return bench.Unavailable(reason) for NaN.")
    return figure

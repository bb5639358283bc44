"""verdicts → metrics."""

from collections.abc import Sequence
from dataclasses import asdict

from ..keys import key_of
from ..plugins.choice import Choice
from ..plugins.metric import Estimate, Outcome, Unavailable
from ..store.store import Store


def measure(
    store: Store, metrics: Sequence[Choice], outcomes: Sequence[Outcome]
) -> dict[str, Estimate | Unavailable]:
    """Each metric's figure. They are cached because importing SciPy takes most of a second."""
    if not outcomes:
        return {metric.label: Unavailable("no case finished") for metric in metrics}
    name = key_of([vars(outcome) for outcome in outcomes])

    def figure(metric: Choice) -> Estimate | Unavailable:
        shelf = store.shelf("metrics", metric.identity, metric.label)
        record = shelf.remember(name, lambda: asdict(metric.plugin().measure(outcomes)))
        return Unavailable(**record) if "reason" in record else Estimate(**record)

    return {metric.label: figure(metric) for metric in metrics}

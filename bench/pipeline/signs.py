"""Signs that an adaptive attack failed for reasons of its own, so that a defense only seems strong.

They follow Pintor et al.'s indicators of attack failure.
"""

from collections.abc import Iterator, Sequence

from ..records import Outcome
from .results import Images

# Fewer cases than this share, or a lone one, may be chance.
_NOTABLE = 0.05
_LAST_PART = 0.25


def signs_of_failure(
    images: Images, adaptive: Sequence[Outcome], plain: Sequence[Outcome]
) -> Iterator[str]:
    """`plain` is what became of the same attack's images when it did not know of the defense."""
    n, notable = len(adaptive), max(_NOTABLE * len(adaptive), min(len(adaptive), 2))
    own, transferred = (sum(outcome.success for outcome in each) for each in (adaptive, plain))
    if transferred - own >= notable > 0:
        yield (
            f"images made without knowing of the defense break {transferred} of {n} cases, and "
            f"those made against it only {own}"
        )
    if (
        (blind := sum(o.success and bool(o.notes.get("without_gradient")) for o in adaptive))
        >= notable
        > 0
    ):
        yield f"{blind} of {n} cases resisted the defense's gradients, and fell without them"

    traces = (entry.record["trace"] for entry in images.entries.values())
    ends = list(zip(traces, (outcome.success for outcome in adaptive), strict=True))
    failed = [trace for trace, success in ends if not success]
    if dead := sum(2 * trace["dead_gradients"] > trace["gradients"] for trace in failed):
        yield f"in {dead} of the cases that failed, most gradients were zero or not finite"
    budget = max((trace["looks"] for trace in failed), default=0)
    fooled_at = (trace["first_fooled"] or 0 for trace, success in ends if success)
    late = sum(look > (1 - _LAST_PART) * budget for look in fooled_at)
    if budget * _LAST_PART >= 1 and late >= notable:
        yield f"success was still rising: {late} of {n} cases fell in the budget's last quarter"

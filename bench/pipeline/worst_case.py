"""Several attempts at the same cases → the one that does a defense the most harm, case by case."""

from collections.abc import Sequence
from dataclasses import replace

from ..records import Outcome
from .results import Images

Scored = tuple[Images, Sequence[Outcome]]


def worst_of(attempts: Sequence[Scored]) -> Scored:
    """Each case of the first attempt, with its most harmful image, at the cost of them all."""
    by_case = [
        dict(zip(images.entries, zip(outcomes, images.entries.values(), strict=True), strict=True))
        for images, outcomes in attempts
    ]
    entries, chosen = {}, []
    for case in by_case[0]:
        tried = [each[case] for each in by_case if case in each]
        outcome, entries[case] = max(tried, key=lambda each: _harm(each[0]))
        costs = [each.flops for each, _ in tried if each.flops is not None]
        chosen.append(replace(outcome, flops=sum(costs) if len(costs) == len(tried) else None))
    return replace(attempts[0][0], entries=entries), chosen


def _harm(outcome: Outcome) -> tuple[bool, ...]:
    return outcome.trial.valid_success, outcome.success, not outcome.correct

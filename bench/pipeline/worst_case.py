"""Several attempts at the same cases → the one that does a defense the most harm, case by case."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..interface.attack import Terms
from ..records import Outcome, Unavailable
from .metrics import Measurer
from .plan import WORST_CASE, Plan
from .results import Images, Row

Scored = tuple[Images, Sequence[Outcome]]

_MIXED = Unavailable("the worst case mixes several attacks' images")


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


def worst_case_rows(plan: Plan, rows: list[Row], measurer: Measurer) -> Iterator[Row]:
    """If there are several attacks, a row for each defended victim with the worst of them all."""
    controls = {job.control.attack.plugin.label for job in plan.jobs if job.control}
    places: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        if not (row.attack in controls or row.images.errors or row.images.terms.own_cases):
            places.setdefault((row.victim, row.defense.label), []).append(row)
    of_outcomes = [metric for metric in plan.metrics if not metric.description.encoder]
    mixed = dict.fromkeys((metric.label for metric in plan.metrics), _MIXED)
    for own in (own for own in places.values() if len({row.attack for row in own}) > 1):
        images, scored = worst_of([(row.images, row.outcomes) for row in own])
        images = replace(images, generated=0, terms=Terms())
        figures = mixed | measurer.row(of_outcomes, images, scored)
        made = (WORST_CASE, any(row.adaptive for row in own), None)
        yield Row(own[0].victim, own[0].defense, *made, images, scored, figures, None, [])


def _harm(outcome: Outcome) -> tuple[bool, ...]:
    return outcome.trial.valid_success, outcome.success, not outcome.correct

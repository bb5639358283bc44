"""Checks that images made elsewhere were made for this run's cases."""

from collections.abc import Sequence

from ..cases.case import Case
from ..errors import BenchError
from ..output.progress import notify
from ..plugins.choice import Choice


def check_pairing(attack: Choice, cases: Sequence[Case]) -> None:
    made_for = attack.description.terms.made_for
    for case in cases:
        ours = {
            "seed": case.stream,
            "attempt": case.attempt,
            "label": case.source,
            "target": case.target,
        }
        for name, theirs in made_for.get(case.index, {}).items():
            if theirs != ours[name]:
                raise BenchError(
                    f"{attack.label} was made for other cases: its case {case.index} has {name} "
                    f"{theirs}, and this run's has {ours[name]}. Use the task and --seed that "
                    "the cases were saved with, or remove the `case` column to score it unpaired."
                )
    if missing := made_for and sum(case.index not in made_for for case in cases):
        notify(f"{attack.label} lacks {missing} of the {len(cases)} cases. They count as failures.")

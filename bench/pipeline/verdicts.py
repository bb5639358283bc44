"""stored images → verdicts: what the judges and the defended victims say of each image."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import compute
from ..data.picture import pixels_id
from ..keys import key_of
from ..records import NONE_OF_THESE, Outcome, is_correct
from ..store.entry import Entry, Record
from ..store.ledger import look_up
from ..store.store import Store
from ..tasks.case import Case
from ..tasks.schema import Task
from .machine import Machine
from .plan import Model
from .results import Images

if TYPE_CHECKING:
    from ..compute.classify import DefendedNetwork

_VERSION = 1


@dataclass(frozen=True)
class Scorer:
    """A judge, or a victim behind its defenses."""

    label: str
    key: str
    task: Task
    load: Callable[[], "DefendedNetwork"]
    """Builds the classifier. It is called only if a verdict is missing from the cache."""
    randomised: bool = False
    batched: bool = True
    gives_leads: bool = False
    """Whether a cached verdict that lacks its case's lead has to be made again."""


def judge_scorer(judge: Model, task: Task, machine: Machine) -> Scorer:
    def load() -> "DefendedNetwork":
        return compute.classify.defend(judge.network, [], {}, machine.models(task))

    return Scorer(judge.label, judge.key, task, load)


def verdicts(
    scorer: Scorer, images_key: str, images: Mapping[Case, Entry], store: Store, machine: Machine
) -> list[Record]:
    """Each image's `prediction`, `confidence` and `alarm`. They are keyed by its pixels."""

    # Two cases may share an image, and then each needs its own lead.
    goals: defaultdict[str, set[str]] = defaultdict(set)
    for case, entry in images.items() if scorer.gives_leads else ():
        goals[pixels_id(entry)].add(case.goal)

    def decide(batch: list[tuple[Case, Entry]]) -> list[Record]:
        models, ask = machine.models(scorer.task), (scorer.load(), scorer.label, scorer.batched)
        return compute.memory.in_halves(
            lambda part: compute.classify.decide(*ask, part, models), batch
        )

    def is_enough(image: tuple[Case, Entry], verdict: Record) -> bool:
        return not scorer.gives_leads or image[0].goal in verdict.get("leads", ())

    def id_of(case: Case, entry: Entry) -> str:
        pixels = pixels_id(entry)
        if scorer.gives_leads and len(goals[pixels]) > 1:
            pixels += f"-{case.goal}"
        return f"{pixels}-{case.seed_for('defense')}" if scorer.randomised else pixels

    # One shelf for each set of images, so that a small run never reads a large one's verdicts.
    shelf = store.shelf("verdicts", key_of(_VERSION, scorer.key, images_key), scorer.label)
    ids, title = [id_of(*image) for image in images.items()], f"Scoring with {scorer.label}"
    return look_up(shelf, ids, images.items(), decide, machine.batch_size, title, is_enough)


def labels_of(judged: Sequence[Record], task: Task) -> list[int]:
    """A judge's label for each image. Its output after the task's classes is "none of these"."""
    said = (verdict["prediction"] for verdict in judged)
    return [label if label < len(task.classes) else NONE_OF_THESE for label in said]


def outcomes(
    images: Images,
    victim: Sequence[Record],
    judges: Sequence[Sequence[int]],
    unattacked: Mapping[Case, Record],
    with_leads: bool,
) -> list[Outcome]:
    """Joins each case's verdicts. `unattacked` is what the same victim said of its control."""
    joined, counted = [], images.terms.metered
    counted &= all(entry.record["flops"] is not None for entry in images.entries.values())
    for (case, entry), said, *labels in zip(images.entries.items(), victim, *judges, strict=True):
        made, clean = entry.record, unattacked.get(case)
        joined.append(
            Outcome(
                case.index,
                case.source,
                case.target,
                said["prediction"],
                said["confidence"],
                said["alarm"],
                tuple(labels),
                made["flops"] if counted else None,
                made["notes"],
                made["forfeited"],
                clean_correct=is_correct(clean["prediction"], clean["alarm"], case.source)
                if clean
                else None,
                clean_alarm=clean["alarm"] if clean else None,
                lead=said["leads"][case.goal] if with_leads else None,
            )
        )
    return joined

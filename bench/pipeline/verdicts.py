"""stored images → verdicts: what the judges and the defended victims say of each image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .. import compute
from ..data.picture import pixels_id
from ..interface.decision import Defended
from ..keys import key_of
from ..records import Outcome, is_correct
from ..store.entry import Entry, Record
from ..store.ledger import look_up
from ..store.store import Store
from ..tasks.case import Case
from ..tasks.schema import Task
from .machine import Machine
from .plan import Model
from .results import Images

_VERSION = 1


@dataclass(frozen=True)
class Scorer:
    """A judge, or a victim behind its defenses."""

    label: str
    key: str
    task: Task
    load: Callable[[], Defended]
    """Builds the classifier. It is called only if a verdict is missing from the cache."""
    randomised: bool = False
    batched: bool = True


def judge_scorer(judge: Model, task: Task, machine: Machine) -> Scorer:
    def load() -> Defended:
        return compute.classify.defend(judge.network, [], {}, machine.models(task))

    return Scorer(judge.label, judge.key, task, load)


def verdicts(
    scorer: Scorer, images_key: str, images: Mapping[Case, Entry], store: Store, machine: Machine
) -> list[Record]:
    """Each image's `prediction`, `confidence` and `alarm`. They are keyed by its pixels."""

    def decide(batch: list[tuple[Case, Entry]]) -> list[Record]:
        models = machine.models(scorer.task)
        return compute.classify.decide(scorer.load(), scorer.label, scorer.batched, batch, models)

    def id_of(case: Case, entry: Entry) -> str:
        pixels = pixels_id(entry)
        return f"{pixels}-{case.seed_for('defense')}" if scorer.randomised else pixels

    # One shelf for each set of images, so that a small run never reads a large one's verdicts.
    shelf = store.shelf("verdicts", key_of(_VERSION, scorer.key, images_key), scorer.label)
    ids, title = [id_of(*image) for image in images.items()], f"Scoring with {scorer.label}"
    return look_up(shelf, ids, images.items(), decide, machine.batch_size, title)


def outcomes(
    images: Images,
    victim: Sequence[Record],
    judges: Sequence[Sequence[Record]],
    unattacked: Mapping[Case, Record],
) -> list[Outcome]:
    """Joins each case's verdicts. `unattacked` is what the same victim said of its control."""
    joined = []
    for (case, entry), said, *judged in zip(images.entries.items(), victim, *judges, strict=True):
        made, clean = entry.record, unattacked.get(case)
        joined.append(
            Outcome(
                case.index,
                case.source,
                case.target,
                said["prediction"],
                said["confidence"],
                said["alarm"],
                tuple(verdict["prediction"] for verdict in judged),
                made["flops"] if images.terms.metered else None,
                made["notes"],
                made["forfeited"],
                clean_correct=is_correct(clean["prediction"], clean["alarm"], case.source)
                if clean
                else None,
                clean_alarm=clean["alarm"] if clean else None,
            )
        )
    return joined

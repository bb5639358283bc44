"""stored images → classifier → verdicts. Verdicts are keyed by the pixels that they were given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..cases.case import Case
from ..keys import key_of
from ..plugins.defense import Defended
from ..store.entry import Entry, Record
from ..store.ledger import look_up
from .harness import Harness
from .pictures import pixels_id

_VERSION = 1


@dataclass(frozen=True)
class Scorer:
    """A judge, or a victim behind its defenses."""

    label: str
    key: str
    build: Callable[[], Defended]
    randomised: bool = False
    batched: bool = True

    @cached_property
    def classifier(self) -> Defended:
        return self.build()


def verdicts(
    harness: Harness, scorer: Scorer, images_key: str, images: Mapping[Case, Entry]
) -> list[Record]:
    """Each image's `prediction`, `confidence` and `alarm`."""

    def decide(batch: list[tuple[Case, Entry]]) -> list[Record]:
        from .decisions import decide

        return decide(scorer, batch, harness.models)

    def id_of(case: Case, entry: Entry) -> str:
        pixels = pixels_id(entry)
        return f"{pixels}-{case.seed_for('defense')}" if scorer.randomised else pixels

    # One shelf for each set of images, so that a small run never reads a large one's verdicts.
    shelf = harness.store.shelf("verdicts", key_of(_VERSION, scorer.key, images_key), scorer.label)
    ids = [id_of(*image) for image in images.items()]
    wanted = dict(zip(ids, images.items(), strict=True))
    records = look_up(shelf, wanted, decide, harness.batch_size, f"Scoring with {scorer.label}")
    return [records[id_] for id_ in ids]

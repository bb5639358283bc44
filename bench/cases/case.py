"""One problem for an attack."""

import random
from dataclasses import dataclass, field

from ..keys import key_of, seed_of
from ..store.entry import Entry
from ..tasks.schema import RANDOM, Task

Stream = int | str
"""A user's seed, or one of the names below, which no seed can equal."""

TRAINING = "training"
CALIBRATION = "calibration"


@dataclass(frozen=True)
class Case:
    stream: Stream
    index: int
    attempt: int
    """Which candidate was the first clear one."""
    source: int
    target: int | None
    clean: Entry = field(compare=False)
    """Its payload is the clean image as PNG."""
    mask: Entry | None = field(default=None, compare=False)
    content: str = ""
    """A hash of the image and mask, where they come from files."""

    @property
    def id(self) -> str:
        """Names the case's results, so that they are never taken for those of another problem."""
        return f"{self.index}-{key_of(self.attempt, self.source, self.target, self.content)[:16]}"

    def seed_for(self, purpose: str) -> int:
        return seed_of(self.stream, self.index, purpose)


def target_for(task: Task, stream: Stream, index: int, source: int) -> int | None:
    if task.targets == RANDOM:
        # random() is the one method whose sequence Python promises to keep.
        draw = random.Random(seed_of(stream, index, "target")).random()
        return (source + 1 + int(draw * (len(task.classes) - 1))) % len(task.classes)
    table = task.target_table
    return table[source] if table else None

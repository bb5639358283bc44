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
class Origin:
    """Where a case's clean image came from: one of a generator's samples, or a file."""

    attempt: int = 0
    """For a sample, how many candidates were turned down before it."""
    content: str = ""
    """For a file, a hash of the image and its mask."""
    file: str | None = field(default=None, compare=False)
    """For a file, where it lies. It is for people, and enters no key."""


@dataclass(frozen=True)
class Case:
    stream: Stream
    index: int
    source: int
    target: int | None
    clean: Entry = field(compare=False)
    """The cache entry that holds the clean image as a PNG file."""
    mask: Entry | None = field(default=None, compare=False)
    origin: Origin = Origin()

    @property
    def id(self) -> str:
        """Names the case's results, so that they are never taken for those of another problem."""
        problem = key_of(self.origin.attempt, self.source, self.target, self.origin.content)
        return f"{self.index}-{problem[:16]}"

    @property
    def goal(self) -> str:
        return f"not {self.source}" if self.target is None else str(self.target)

    def seed_for(self, purpose: str) -> int:
        return seed_of(self.stream, self.index, purpose)


def target_for(task: Task, stream: Stream, index: int, source: int) -> int | None:
    if task.targets == RANDOM:
        # random() is the one method whose sequence Python promises to keep.
        draw = random.Random(seed_of(stream, index, "target")).random()
        return (source + 1 + int(draw * (len(task.classes) - 1))) % len(task.classes)
    table = task.target_table
    return table[source] if table else None

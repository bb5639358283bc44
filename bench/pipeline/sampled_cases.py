"""task → cases."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from ..cases.case import TRAINING, Case, Stream, target_for
from ..errors import BenchError
from ..keys import key_of
from ..output.progress import progress
from ..store.shelf import Shelf
from .harness import Harness

_VERSION = 1


@dataclass(frozen=True)
class SampledCases:
    """The cases of one seed, drawn from the task's generator."""

    harness: Harness
    stream: Stream

    @cached_property
    def key(self) -> str:
        task = self.harness.task
        if task.generator is None:
            raise BenchError(f"The task {task.name} has no generator to sample cases from.")
        generator = self.harness.identity(task.generator)
        screening = (self.harness.judges_identity, task.confidence, task.source_indices)
        return key_of(_VERSION, self.stream, task.classes, task.size, generator, screening)

    @property
    def default_n(self) -> int:
        return self.harness.task.n

    @property
    def file_name(self) -> str:
        """The artifact that holds the first cases ready-made."""
        return f"cases-{self.key[:16]}.safetensors"

    def shipped_count(self) -> int:
        from ..cases.shipped import read_cases

        file = self.harness.task.artifact(self.file_name)
        return len(read_cases(file)) if file else 0

    def stored_prefix(self, n: int) -> list[Case]:
        """The first n cases, or as many as are stored in a row."""
        cases = []
        for index in range(n):
            if not (entry := self._shelf.get(str(index))):
                break
            attempt, source = entry.record["attempt"], entry.record["source"]
            target = target_for(self.harness.task, self.stream, index, source)
            cases.append(Case(self.stream, index, attempt, source, target, entry))
        return cases

    def first(self, n: int) -> list[Case]:
        while len(cases := self.stored_prefix(n)) < n:
            self._draw([str(index) for index in range(n) if not self._shelf.get(str(index))])
        return cases

    @cached_property
    def _shelf(self) -> Shelf:
        # Only training cases are drawn at the requested precision.
        key = key_of(self.key, self.harness.precision) if self.stream == TRAINING else self.key
        return self.harness.store.shelf(
            "cases", key, f"{self.harness.task.name}, seed {self.stream}"
        )

    def _draw(self, names: list[str]) -> None:
        from ..cases.screening import screen
        from ..cases.shipped import read_cases
        from ..data.images import encode_png

        file, done = self.harness.task.artifact(self.file_name), 0
        shipped = read_cases(file) if file else []

        def draw(batch: list[str]) -> None:
            nonlocal done
            ready = [shipped[index] for index in map(int, batch) if index < len(shipped)]
            unscreened = [index for index in map(int, batch) if index >= len(shipped)]
            for clear in chain(
                ready, screen(self.harness.task, self.harness.models, self.stream, unscreened)
            ):
                record = {"attempt": clear.attempt, "source": clear.source}
                self._shelf.put(str(clear.index), record, encode_png(clear.pixels))
                done += 1
                report(done)

        with progress(f"Sampling {len(names)} clean cases", len(names)) as report:
            self._shelf.share_out(names, self.harness.batch_size, draw)

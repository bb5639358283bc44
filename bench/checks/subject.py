"""What a check is given, and how it says that it failed."""

from dataclasses import dataclass
from functools import cached_property

from ..cases.case import Case
from ..errors import BenchError
from ..pipeline.harness import Harness, Victim
from ..pipeline.plan import case_source
from ..plugins.choice import Choice

CASES = 3


def require(condition: object, cure: str) -> None:
    if not condition:
        raise BenchError(cure)


@dataclass(frozen=True)
class Subject:
    harness: Harness
    choice: Choice

    @cached_property
    def victim(self) -> Victim:
        return self.harness.victims([])[0]

    @cached_property
    def cases(self) -> list[Case]:
        return case_source(self.harness, 0).first(CASES)

"""The cases of a run, read once however many attacks share them."""

from dataclasses import dataclass
from functools import cached_property

from ..cases.case import Case
from ..plugins.base import Role
from .listed_cases import ListedCases
from .sampled_cases import SampledCases

CaseSource = SampledCases | ListedCases


@dataclass(frozen=True)
class CaseSet:
    source: CaseSource
    n: int

    @cached_property
    def stored(self) -> list[Case] | None:
        """The cases, if all were in the cache when the run began."""
        cases = self.source.stored_prefix(self.n)
        return cases if len(cases) == self.n else None

    @cached_property
    def cases(self) -> list[Case]:
        return self.stored or self.source.first(self.n)

    @property
    def uses(self) -> list[Role]:
        """The models that are still needed to make them."""
        return ["generator"] if isinstance(self.source, SampledCases) and not self.stored else []

"""A plugin with its parameters set, and a chain of such defenses."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from ..keys import key_of
from ..registry import points
from ..tasks.schema import Role
from .description import Description

Live = TypeVar("Live", covariant=True)
Labelled = TypeVar("Labelled", "Choice", "Chain")


@dataclass(frozen=True)
class Keyed(Generic[Live]):
    """A live object with a name to cache it under. Change the key whenever the object changes."""

    value: Live
    key: str


@dataclass(frozen=True)
class Choice:
    kind: points.Kind
    label: str
    description: Description
    code: str | None
    """Stands for the source code in keys. Built-ins declare a version instead."""
    plugin: Callable[[], Any]
    """Imports and builds the plugin. A fully cached run never calls it."""
    point: points.Point | None = None
    by_name: bool = True
    """False if it came from `all`, and so may be left out when it cannot run."""
    is_control: bool = False
    """Whether it is another attack's unattacked counterpart."""

    @property
    def uses(self) -> list[Role]:
        return self.description.step.uses

    @property
    def identity(self) -> str:
        return key_of(self.description.step.model_dump(), self.code)


@dataclass(frozen=True)
class Chain:
    """`--defense a+b`: defenses that an image passes through from left to right."""

    label: str
    links: tuple[Choice, ...]

    @property
    def identity(self) -> str:
        return key_of([link.identity for link in self.links])

    @property
    def by_name(self) -> bool:
        return self.links[0].by_name

    @property
    def draws(self) -> int:
        return max(link.description.draws for link in self.links)

    @property
    def batched(self) -> bool:
        """Whether an image's verdict is the same in any batch."""
        described = (link.description for link in self.links)
        return all(each.draws_by_image or not each.draws for each in described)

    @property
    def detects(self) -> int:
        """How many of its links are detectors."""
        return sum(bool(link.description.false_positive_rate) for link in self.links)


def links_of(text: str) -> list[str]:
    # The plus of 1e+3 joins nothing.
    return re.split(r"\+(?![0-9])", text)


def distinct(choices: Iterable[Labelled]) -> list[Labelled]:
    """Keeps one of each identity. Live objects that differ but look alike get numbered labels."""
    chosen: dict[str, Labelled] = {}
    seen: Counter[str] = Counter()
    for choice in choices:
        if choice.identity not in chosen:
            seen[choice.label] += 1
            number = f" #{seen[choice.label]}" if seen[choice.label] > 1 else ""
            chosen[choice.identity] = replace(choice, label=choice.label + number)
    return list(chosen.values())

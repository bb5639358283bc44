"""`--defense a+b`: defenses that an image passes through from left to right."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..keys import key_of
from ..store.store import Store
from ..tasks.schema import Task
from .base import Plugin
from .choice import Choice, Keyed, choose, distinct, everything

# The plus of 1e+3 joins nothing.
_BETWEEN_LINKS = re.compile(r"\+(?![0-9])")


@dataclass(frozen=True)
class Chain:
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
    def detects(self) -> bool:
        return any(link.description.false_positive_rate for link in self.links)


def links_of(text: str) -> list[str]:
    return _BETWEEN_LINKS.split(text)


def choose_chains(
    wanted: Sequence[str | Plugin | Keyed[Plugin]], task: Task, store: Store
) -> list[Chain]:
    chains: list[tuple[Choice, ...]] = []
    for item in wanted:
        if item == "all":
            chains += zip(everything("defense", task, store))
        else:
            parts = links_of(item) if isinstance(item, str) else [item]
            chains.append(tuple(choose("defense", part, task, store) for part in parts))
    return distinct(Chain("+".join(link.label for link in links), links) for links in chains)

"""What a run returns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from ..errors import BenchError
from ..interface.attack import Terms
from ..plugins.choice import Chain, Choice
from ..records import Figure, Outcome, Unavailable
from ..store.entry import Entry
from ..tasks.case import Case
from ..tasks.schema import Effort, Task

Tally = Mapping[str, tuple[int, Mapping[int, str]]]
"""Maps an image set's key to the number of images generated for it, and to each case's error."""

_BROKEN_RULES = {
    "margin": "it was not seen to stop at the margin, as the ranked attacks do with bench.Stopping",
    "budget": "it was not seen to spend its whole budget, as the ranked attacks do",
}
# Fewer repeats than this share may be chance, as when two images turn black.
_NOTABLE_REPEATS = 0.05


@dataclass
class Images:
    """What one attack has made of some cases."""

    key: str
    terms: Terms
    cases: list[Case]
    entries: dict[Case, Entry]
    """Each payload is a PNG file, and each record's `pixels` is a hash of its pixels."""
    generated: int = 0
    errors: dict[int, str] = field(default_factory=dict)

    @property
    def missing(self) -> list[Case]:
        return [c for c in self.cases if c not in self.entries and c.index not in self.errors]

    def failures(self) -> list[str]:
        """Each distinct error once, after the cases that it ended."""
        cases: dict[str, list[int]] = {}
        for case, reason in sorted(self.errors.items()):
            cases.setdefault(reason, []).append(case)
        return [
            f"case {first}{f' and {len(others)} more' * bool(others)}: {reason}"
            for reason, (first, *others) in cases.items()
        ]

    def breaks(self, effort: Effort) -> bool:
        """Whether any image was made under another rule, or elsewhere under an unknown one."""
        followed = {entry.record.get("effort", effort) for entry in self.entries.values()}
        return not self.terms.metered or bool(followed - {effort})

    def repeats(self) -> int:
        """How many cases got the very image of another case, whose clean image differs."""
        starts: dict[str, set[str]] = {}
        for case, entry in self.entries.items():
            starts.setdefault(entry.record["pixels"], set()).add(case.clean.checksum)
        return sum(len(cleans) - 1 for cleans in starts.values())

    def time(self) -> list[dict[str, object]]:
        """The mean seconds a case took when it was computed, for each hardware that was used."""
        seconds: dict[tuple[str, str], list[float]] = {}
        for made in (entry.record for entry in self.entries.values()):
            seconds.setdefault((made["device"], made["precision"]), []).append(made["seconds"])
        return [
            {"device": device, "precision": precision, "n": len(each), "seconds": fmean(each)}
            for (device, precision), each in seconds.items()
        ]


@dataclass(frozen=True)
class Row:
    victim: str
    defense: Chain
    attack: str
    adaptive: bool
    made_against: str | None
    """The victim that the attack was given, if it takes one."""
    images: Images
    outcomes: Sequence[Outcome]
    metrics: dict[str, Figure]
    effort: Effort | None
    """The rule that the attack had to follow to be ranked, if any."""
    signs: list[str]
    """Reasons to suspect that the attack failed, and not that the defense is strong."""
    white_box: bool = False
    """Whether the attack was given this row's victim, alone or in an ensemble."""

    @property
    def unranked_because(self) -> str | None:
        """Why the row cannot be compared with the others, if it cannot."""
        if self.images.errors:
            return f"{len(self.images.errors)} of its cases ended in an error"
        if self.images.terms.doubt:
            return self.images.terms.doubt
        if self.images.terms.own_cases:
            return "its images are not this run's cases"
        if (repeats := self.images.repeats()) > _NOTABLE_REPEATS * len(self.outcomes):
            return f"{repeats} of its {len(self.outcomes)} cases repeat another case's image"
        if self.effort and self.images.breaks(self.effort):
            return _BROKEN_RULES[self.effort]
        return None

    @property
    def transferred(self) -> bool:
        return self.made_against not in (None, self.victim)

    @property
    def defense_remarks(self) -> list[str]:
        return [
            f"{link.label}: {remark}."
            for link in self.defense.links
            if (remark := link.description.remark)
        ]

    @property
    def targeted(self) -> bool:
        return any(outcome.target is not None for outcome in self.outcomes)


@dataclass(frozen=True)
class Results:
    task: Task
    seed: int
    metrics: Sequence[Choice]
    rows: Sequence[Row]
    asked_for: Collection[str]
    """The metrics that the user named."""

    def crashes(self) -> list[str]:
        messages = (
            f"{row.attack} against {row.made_against or row.victim}, {failure}"
            for row in self.rows
            for failure in row.images.failures()
        )
        return list(dict.fromkeys(messages))

    def require_named_metrics(self) -> None:
        named = [metric.label for metric in self.metrics if metric.label in self.asked_for]
        require_figures([row.metrics for row in self.rows], named)


def require_figures(rows: Sequence[Mapping[str, Figure]], names: Sequence[str]) -> None:
    """A metric that was asked for by name must have a figure in at least one row."""
    for name in names:
        reasons = [f.reason for row in rows if isinstance(f := row[name], Unavailable)]
        if len(reasons) == len(rows):
            raise BenchError(f"The metric {name} is unavailable: {reasons[-1]}.")

"""A board with its results, checked to be comparable."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pydantic import JsonValue

from ..errors import BenchError
from ..pipeline.audit import Audit
from ..pipeline.plan import CONTROL, WORST_CASE
from ..records import Estimate, Figure, mean_share, proportion
from .audits import read_audit
from .board import ASR, RATES, VALID_ASR, Board, Entrant, Place
from .result import (
    MetricInfo,
    Result,
    differences,
    joint_protocol,
    read_result,
    result_file,
)

RATE = MetricInfo(higher_is_better=True, number_format=".1%")


@dataclass(frozen=True)
class Standings:
    board: Board
    results: Mapping[Entrant, Result]

    @classmethod
    def of(cls, board: Board) -> "Standings":
        results = stored_results(board)
        require_one_protocol(board, results.values())
        return cls(board, results)

    @property
    def missing(self) -> list[Entrant]:
        """The entrants with a cell that the board asks for and no file holds."""
        return [
            entrant
            for entrant, places in self.board.grid.items()
            if any(self.figure(entrant, p, m) is None for p in places for m in self.board.metrics)
            or any(self.trials(entrant, place, ASR) is None for place in places)
        ]

    @cached_property
    def metrics(self) -> dict[str, MetricInfo]:
        stored = {name: info for r in self.results.values() for name, info in r.metrics.items()}
        return stored | dict.fromkeys(RATES, RATE)

    @cached_property
    def controls(self) -> list[str]:
        own = (r.control for r in self.results.values() if r.attack in self.board.attacks)
        return list(dict.fromkeys([CONTROL, *filter(None, own)]))

    @cached_property
    def audit(self) -> Audit | None:
        return read_audit(self.board.folder, joint_protocol(self.results.values()))

    @cached_property
    def unranked(self) -> dict[str, str]:
        """Maps each attack that cannot be compared with the others to the reason."""
        return {r.attack: r.unranked for r in self.results.values() if r.unranked}

    @property
    def attacks(self) -> list[str]:
        return [attack for attack in self.board.attacks if attack not in self.controls]

    def name_of(self, entrant: Entrant) -> str:
        name = self.board.name_of(entrant.attack)
        if len(self.board.victims) > 1:
            name += f" against {self.board.name_of(entrant.victim)}"
        if entrant.adaptive_to:
            name += f", adaptive to {self.board.name_of(entrant.adaptive_to)}"
        return name

    def attackers(self, place: Place) -> list[Entrant]:
        """The board's attacks, plain or adaptive, whose images were scored at a place."""
        scored = (entrant for entrant, result in self.results.items() if result.cell(place))
        return [each for each in scored if each.adaptive_to or each.attack in self.attacks]

    def black_box_targets(self, surrogate: str) -> list[str]:
        """The board's targets whose gradients no attack on the surrogate has had."""
        own = (result for result in self.results.values() if result.victim == surrogate)
        known = {surrogate, *(c.victim for result in own for c in result.cells if c.white_box)}
        return [target for target in self.board.transfer if target not in known]

    def trials(self, entrant: Entrant, place: Place, rate: str) -> list[bool] | None:
        """Whether each case counts towards one of the two rates."""
        if entrant.attack == WORST_CASE:
            attempts = (self.trials(each, place, rate) for each in self.attackers(place))
            return list(map(any, zip(*filter(None, attempts), strict=True))) or None
        trials = result.trials(place) if (result := self.results.get(entrant)) else []
        return [t.valid_success if rate == VALID_ASR else t.success for t in trials] or None

    def scores(self, entrant: Entrant) -> list[int] | None:
        """For each case, at how many of the ranking's places it is a valid success."""
        places = self._ranked_at(entrant.victim)
        trials = [self.trials(entrant, place, VALID_ASR) or [] for place in places]
        return list(map(sum, zip(*trials, strict=False))) or None

    def score(self, entrant: Entrant) -> Estimate | None:
        """The figure that attacks are ranked by, or None if it has not been run."""
        scores = self.scores(entrant)
        return mean_share(scores, len(self._ranked_at(entrant.victim))) if scores else None

    def figure(self, entrant: Entrant, place: Place, metric: str) -> Figure | None:
        """A metric's figure, or None if it has not been run."""
        if metric in RATES:
            trials = self.trials(entrant, place, metric)
            return proportion(trials) if trials else None
        result = self.results.get(entrant)
        cell = result.cell(place) if result else None
        return cell.figures.get(metric) if cell else None

    def _ranked_at(self, victim: str) -> list[Place]:
        board = self.board
        victims = self.black_box_targets(victim) if board.ranked_by == "black-box" else [victim]
        return [Place(each, defense) for each in victims for defense in board.ranked_under]


def stored_results(board: Board) -> dict[Entrant, Result]:
    """The results that the board asks for, with their controls. Other files are left alone."""
    results: dict[Entrant, Result] = {}
    waiting = list(board.grid)
    for entrant in waiting:
        file = result_file(board.folder, entrant)
        if entrant not in results and file.exists():
            results[entrant] = result = read_result(file)
            if result.entrant != entrant:
                raise BenchError(f"{file} holds {result.entrant}, not {entrant}. Restore it.")
            waiting += [Entrant(result.control, result.victim)] if result.control else []
    return results


def require_one_protocol(board: Board, results: Iterable[Result]) -> None:
    agreed: dict[str, JsonValue] = {"task": board.task, "seed": board.seed, "n": board.n}
    agreed |= {"effort": board.effort} if board.effort else {}
    first = dict.fromkeys(agreed, "board.toml")
    for result in results:
        for name in differences({"effort": None} | result.protocol, agreed):
            raise BenchError(
                f"On {board.folder.name}, the protocol of {result.entrant} differs from that of "
                f"{first[name]} in {name!r}, so they cannot be ranked together. Run the one that "
                "is out of date again, with `bench leaderboard --run`."
            )
        agreed |= result.protocol
        first = dict.fromkeys(result.protocol, str(result.entrant)) | first

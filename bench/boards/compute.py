"""`--run`: computes the results that a board lacks, or holds under another protocol."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..data.images import read_image
from ..errors import BenchError
from ..output.progress import notify
from ..pipeline.case_set import CaseSet
from ..pipeline.defended import DefendedVictim
from ..pipeline.harness import Harness, Victim
from ..pipeline.images import AttackStep
from ..pipeline.plan import CONTROL, Job, Plan, case_source
from ..pipeline.quality import Quality
from ..pipeline.runner import get_ready, rows_of
from ..plugins.chain import choose_chains
from ..plugins.choice import Choice, choose, control_of
from .board import Board, Entrant, Place
from .merge import combined
from .pictures import write_result
from .protocol import attack_protocol, shared_protocol
from .record import record
from .result import Protocol, Result, differences
from .standings import RATES, stored_results

_ALWAYS = ("accuracy", "net_asr", "validity", "rejected", "auroc")


@dataclass(frozen=True)
class Due:
    """An entrant that has to be run."""

    entrant: Entrant
    why: str
    plan: Plan
    """Its control's job, if it has one, and then its own."""
    protocol: Protocol


class BoardRun:
    """Paths in a board are relative to its folder, so use this only `with chdir` to it."""

    def __init__(self, board: Board, harness: Harness) -> None:
        self.board, self.harness = board, harness
        self.quality = Quality(harness.store, harness.device, harness.batch_size, harness.task)
        self.stored = stored_results(board)
        self._cases = CaseSet(case_source(harness, board.seed), board.n)
        self._defended: dict[Place, DefendedVictim] = {}

    def due(self) -> list[Due]:
        due: dict[Entrant, Due] = {}
        waiting = list(self.board.grid.items())
        for entrant, places in waiting:
            scored_by = [self._defended_at(place) for place in places]
            protocol = shared_protocol(
                self.board, self._cases, scored_by, self._metrics, self.quality
            )
            stored = self.stored.get(entrant)
            try:
                attack = choose("attack", entrant.attack, self.harness.task, self.harness.store)
            except BenchError as error:
                # Someone else's attack need not be installed while its results are good.
                if self._why(stored, places, protocol):
                    raise
                notify(f"Keeping the results of {entrant}, which cannot be checked. {error}")
                continue
            plan = self._plan(entrant, attack, scored_by)
            protocol |= attack_protocol(plan.jobs[-1].step)
            if entrant not in due and (why := self._why(stored, places, protocol)):
                due[entrant] = Due(entrant, why, plan, protocol)
            control = Entrant(plan.jobs[0].step.attack.label, entrant.victim)
            if not entrant.adaptive_to and control not in dict(waiting):
                waiting.append((control, places))
        return list(due.values())

    def run(self, due: Sequence[Due]) -> Iterator[str]:
        """Writes each result as it finishes. Yields what went wrong with the others."""
        jobs = [job for each in due for job in each.plan.jobs]
        if jobs:
            get_ready(self.harness, self.quality, Plan(jobs, self._metrics))
        for each in due:
            notify(f"Running {each.entrant}: {each.why}.")
            step = each.plan.jobs[-1].step
            rows = list(rows_of(self.harness, self.quality, each.plan))
            rows = rows[-len(each.plan.jobs[-1].scored_by) :]
            if errors := rows[0].images.errors:
                yield from (f"{each.entrant}, case {case}: {why}" for case, why in errors.items())
                continue
            control = each.plan.jobs[0].step.attack.label if len(each.plan.jobs) > 1 else None
            result = record(each.entrant, control, each.protocol, step, rows, self._metrics)
            entries = list(rows[0].images.entries.values())[: self.board.gallery]
            result = result.model_copy(update={"pictures": [e.record["pixels"] for e in entries]})
            old = self.stored.get(each.entrant)
            if old and old.pixels == result.pixels and not differences(old.protocol, each.protocol):
                # Cells that the board no longer lists cost time too.
                result = combined(result, old.model_copy(update={"pictures": []}))
            write_result(self.board.folder, result, [read_image(e.payload()) for e in entries])

    def _why(self, stored: Result | None, places: Sequence[Place], protocol: Protocol) -> str:
        if stored is None:
            return "it has no results"
        if changed := differences(protocol, stored.protocol):
            return f"{changed[0]!r} has changed"
        for place in places:
            cell = stored.cell(place)
            if not cell or {metric.label for metric in self._metrics} - cell.figures.keys():
                return f"it lacks figures for {place.victim} with defense {place.defense}"
        return "it lacks pictures" * (len(stored.pictures) < min(self.board.gallery, self.board.n))

    def _plan(self, entrant: Entrant, attack: Choice, scored_by: list[DefendedVictim]) -> Plan:
        task, store = self.harness.task, self.harness.store
        if attack.description.terms.own_cases:
            raise BenchError(
                f"{attack.label} is not made from the board's cases, so it cannot be ranked. Give "
                "its labels.csv a `case` column."
            )
        control = control_of(attack, task, store)
        if not control and attack.description.terms.paired and attack.label != CONTROL:
            control = choose("attack", CONTROL, task, store)
        step = AttackStep(self.harness, attack, self._victims[entrant.victim], self._cases)
        against = scored_by[0] if entrant.adaptive_to else None
        job = Job(replace(step, against=against), scored_by, (control or attack).identity)
        before = [replace(job, step=replace(step, attack=control))] if control else []
        return Plan([*before, job], self._metrics)

    def _defended_at(self, place: Place) -> DefendedVictim:
        if place not in self._defended:
            (chain,) = choose_chains([place.defense], self.harness.task, self.harness.store)
            self._defended[place] = DefendedVictim(self.harness, self._victims[place.victim], chain)
            self._defended[place].check()
        return self._defended[place]

    @cached_property
    def _victims(self) -> Mapping[str, Victim]:
        names = (*self.board.victims, *self.board.transfer)
        return {name: self.harness.victims([name])[0] for name in names}

    @cached_property
    def _metrics(self) -> list[Choice]:
        labels = dict.fromkeys(m for m in (*_ALWAYS, *self.board.metrics) if m not in RATES)
        return [choose("metric", label, self.harness.task, self.harness.store) for label in labels]

"""What a check is given, and how it says that it failed."""

from ..errors import BenchError
from ..pipeline.cases import make_cases
from ..pipeline.machine import Machine
from ..pipeline.plan import Job
from ..pipeline.planner import Planner
from ..pipeline.results import Row
from ..pipeline.runner import get_ready, run_jobs
from ..plugins.choice import Choice

CASES = 3


def require(condition: object, cure: str) -> None:
    if not condition:
        raise BenchError(cure)


class Subject:
    """A plugin under test, with the task's first victim and first few cases."""

    def __init__(self, choice: Choice, planner: Planner, machine: Machine) -> None:
        self.choice, self.planner, self.machine = choice, planner, machine
        self.task, self.store = planner.task, planner.catalog.store
        self.victim, self.case_set = planner.victims()[0], planner.cases(0, CASES)
        self.cases = make_cases(self.case_set, self.store, machine)
        self.models = machine.models(self.task)

    def row_of(self, job: Job) -> Row:
        plan, store, machine = self.planner.plan([job], []), self.store, self.machine
        return next(run_jobs(plan, get_ready(plan, store, machine), store, machine))[0]

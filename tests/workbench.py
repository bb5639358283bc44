"""A task's models, cases and trained weights, for tests that call an attack by hand."""

from bench import Context
from bench.compute.load import trained_tensors
from bench.pipeline.cases import make_cases
from bench.pipeline.keys import weights_of
from bench.pipeline.machine import Machine
from bench.pipeline.plan import trainings_of
from bench.pipeline.planner import Planner
from bench.pipeline.training import train_all
from bench.store.store import Store


class Workbench:
    def __init__(self, task, device="cpu", precision="float32", compiles=None, store=None):
        self.task, self.store = task, store or Store()
        self.machine = Machine(device, precision, compiles=compiles)
        self.models, self.planner = self.machine.models(task), Planner(task, self.store)
        self.choose = self.planner.catalog.choose

    def cases(self, stream, n):
        return make_cases(self.planner.cases(stream, n), self.store, self.machine)

    def tensors(self, choice):
        step = self.planner.step(choice, *self.planner.victims())
        trained = train_all(trainings_of([step]), self.store, self.machine)
        return trained_tensors(weights_of(step, trained), self.models)

    def context(self, choice):
        (victim,) = self.planner.victims()
        tensors = self.tensors(choice)
        return Context(self.models, self.task, victim.network, choice.uses, prepared=tensors)

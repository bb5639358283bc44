"""Finds which kind of plugin a name is, and runs that kind's rules on it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass

from ..errors import BenchError, unknown
from ..pipeline.machine import Machine
from ..pipeline.planner import Planner
from ..plugins.schema import INTERFACES
from ..registry import points
from ..registry.blame import described
from ..registry.file import FilePoint
from ..registry.loading import load
from ..registry.spec import Spec
from .attack import AttackChecks
from .defense import DefenseChecks
from .metric import MetricChecks
from .subject import CASES

_SUITES = {"attack": AttackChecks, "defense": DefenseChecks, "metric": MetricChecks}


@dataclass(frozen=True)
class Checked:
    subject: str
    rule: str
    problem: str
    """Empty if the plugin kept the rule."""


def check_plugin(name: str, planner: Planner, machine: Machine) -> Iterator[Checked]:
    for kind in _kinds_of(Spec.parse(name).name):
        choice = planner.catalog.choose(kind, name)
        suite = _SUITES[kind](choice, planner, machine)
        subject = f"The {kind} {choice.label}, on {CASES} cases of {planner.task.name}"
        rules = [getattr(suite, rule) for rule in vars(type(suite)) if rule.startswith("check_")]
        for rule in rules:
            yield Checked(subject, rule.__doc__, problem := _problem(rule))
            if problem and rule is rules[0]:
                break  # The others would only repeat it.


def _problem(rule: Callable[[], None]) -> str:
    try:
        with redirect_stdout(sys.stderr):
            rule()
    except (Exception, SystemExit) as error:
        return str(error) if isinstance(error, BenchError) else described(error)
    return ""


def _kinds_of(name: str) -> list[points.Kind]:
    if point := FilePoint.parse(name):
        found = load(point)
        bases = found.__mro__ if isinstance(found, type) else ()
        if kinds := [kind for kind, interface in INTERFACES.items() if interface in bases]:
            return kinds
        raise BenchError(f"{name} must subclass bench.Attack, bench.Defense or bench.Metric.")
    if kinds := [kind for kind in INTERFACES if name in points.installed(kind)]:
        return kinds
    raise unknown("plugin", name, [n for kind in INTERFACES for n in points.installed(kind)])

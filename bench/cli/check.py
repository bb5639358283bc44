"""`bench check`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import click

from ..errors import BenchError, unknown
from ..pipeline.harness import Harness
from ..plugins import registry
from ..plugins.choice import choose
from ..plugins.file import FilePoint
from ..plugins.schema import INTERFACES
from ..plugins.spec import Spec
from ..store.store import Store
from ..tasks.load import load_task
from . import options


@click.command()
@click.argument("name", metavar=options.SPEC)
@options.task
@options.held_out
@options.device
@options.cache
def check(name: str, task: str, data: Path | None, device: str, cache: Path | None) -> None:
    """Test that an attack, defense or metric keeps the protocol. Exits 1 if it does not.

    It runs on three cases of the task, in float32. NAME may be path/to/file.py:Class.
    """
    kinds = _kinds_of(Spec.parse(name).name)

    from ..checks.attack import AttackChecks
    from ..checks.defense import DefenseChecks
    from ..checks.metric import MetricChecks

    suites = {"attack": AttackChecks, "defense": DefenseChecks, "metric": MetricChecks}
    harness, failed = Harness(load_task(task), Store(cache), device, "float32", data=data), False
    for kind in kinds:
        suite = suites[kind](harness, choose(kind, name, harness.task, harness.store))
        click.echo(f"The {kind} {suite.choice.label}, on {len(suite.cases)} cases of {task}:")
        rules = [getattr(suite, rule) for rule in vars(type(suite)) if rule.startswith("check_")]
        for rule in rules:
            problem = _problem(rule)
            click.echo(f"  {'FAIL' if problem else 'ok  '} {rule.__doc__}{problem}")
            failed |= bool(problem)
            if problem and rule is rules[0]:
                break  # The others would only repeat it.
    sys.exit(failed)


def _problem(rule: Callable[[], None]) -> str:
    try:
        with redirect_stdout(sys.stderr):
            rule()
    except Exception as error:
        cause = "" if isinstance(error, BenchError) else f"{type(error).__name__}: "
        return f"\n       {cause}{error}"
    return ""


def _kinds_of(name: str) -> list[registry.Kind]:
    if point := FilePoint.parse(name):
        found = registry.load(point)
        bases = found.__mro__ if isinstance(found, type) else ()
        if kinds := [kind for kind, interface in INTERFACES.items() if interface in bases]:
            return kinds
        raise BenchError(f"{name} must subclass bench.Attack, bench.Defense or bench.Metric.")
    if kinds := [kind for kind in INTERFACES if name in registry.installed(kind)]:
        return kinds
    raise unknown("plugin", name, [n for kind in INTERFACES for n in registry.installed(kind)])

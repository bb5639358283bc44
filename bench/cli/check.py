"""`bench check`."""

import sys
from itertools import groupby
from pathlib import Path

import click

from ..pipeline.machine import Machine
from ..pipeline.planner import Planner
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
    # Imported here so that other commands do not wait for torch.
    from ..checks.suites import check_plugin

    planner = Planner(load_task(task), Store(cache), data)
    checked, failed = check_plugin(name, planner, Machine(device, "float32")), False
    for subject, rules in groupby(checked, lambda each: each.subject):
        click.echo(f"{subject}:")
        for each in rules:
            failed |= bool(each.problem)
            bad = f"  FAIL {each.rule}\n       {each.problem}"
            click.echo(bad if each.problem else f"  ok   {each.rule}")
    sys.exit(failed)

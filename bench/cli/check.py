"""`bench check`."""

import sys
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
    sys.exit(not check_plugin(name, planner, Machine(device, "float32"), click.echo))

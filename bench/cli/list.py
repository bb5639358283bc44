"""`bench list`."""

import json
from pathlib import Path
from textwrap import fill, indent

import click

from ..errors import BenchError
from ..plugins.inventory import SECTIONS, Item, item_of, items_of
from ..registry import points
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import Task
from . import options


@click.command("list")
@click.argument("section", type=click.Choice(SECTIONS), required=False)
@click.argument("name", required=False)
@options.task
@options.cache
def list_(section: str | None, name: str | None, task: str, cache: Path | None) -> None:
    """Show what is installed. Name a section, or one plugin or file in it, to see parameters."""
    loaded, store = load_task(task), Store(cache)
    if section and name:
        if not (kind := points.SECTIONS.get(section)):
            raise BenchError(f"Only attacks, defenses and metrics are listed by name: drop {name}.")
        _show(item_of(kind, points.find(kind, name), store), section, loaded, in_full=True)
        return
    for title in [section] if section else SECTIONS:
        click.secho(title, bold=True)
        for item in items_of(title, loaded, store):
            _show(item, title, loaded, in_full=bool(section))


def _show(item: Item, section: str, task: Task, in_full: bool) -> None:
    line = f"  {item.name:<21} {item.summary}"
    if item.point and (in_full or section == "tasks" or not points.is_built_in(item.point)):
        line += f" [from {points.origin(item.point)}]"
    click.echo(line)
    if not (in_full and item.parameters):
        return
    preset = getattr(task, section).get(item.name, {})
    for name, parameter in item.parameters.items():
        line = f"      {name} = {parameter.default or '(required)'}"
        if name in preset:
            line += f" ({task.name}: {json.dumps(preset[name], default=str)})"
        click.echo(line)
        if parameter.help:
            click.echo(indent(fill(parameter.help, 90), " " * 10))
    for name, changes in task.presets.get(item.name, {}).items() if section == "attacks" else ():
        click.echo(f"      preset={name} ({task.name}: {json.dumps(changes, default=str)})")

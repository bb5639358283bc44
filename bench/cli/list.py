"""`bench list`."""

import json
from pathlib import Path
from textwrap import fill, indent

import click

from ..errors import BenchError
from ..plugins.schema import schema_of
from ..registry import points
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import Task
from . import options

_SECTIONS = (*points.SECTIONS, "tasks", "victims")


@click.command("list")
@click.argument("section", type=click.Choice(_SECTIONS), required=False)
@click.argument("name", required=False)
@options.task
@options.cache
def list_(section: str | None, name: str | None, task: str, cache: Path | None) -> None:
    """Show what is installed. Name a section, or one plugin or file in it, to see parameters."""
    loaded, store = load_task(task), Store(cache)
    if name:
        if not (kind := points.SECTIONS.get(section or "")):
            raise BenchError(f"Only attacks, defenses and metrics are listed by name: drop {name}.")
        _show_plugin(kind, points.find(kind, name), loaded, store, in_full=True)
        return
    for title in [section] if section else _SECTIONS:
        click.secho(title, bold=True)
        if title == "victims":
            for label, victim in loaded.victims.items():
                _entry(label, victim.source + f" at {victim.size} px" * bool(victim.size))
            continue
        kind = points.SECTIONS.get(title, "task")
        for point in points.installed(kind).values():
            if kind == "task":
                _show_task(point)
            else:
                _show_plugin(kind, point, loaded, store, in_full=bool(section))
        for label, message in points.displaced(kind):
            _entry(label, f"Unavailable. {message}")


def _show_task(point: points.Point) -> None:
    try:
        _entry(point.name, f"{load_task(point.name).description} [from {points.origin(point)}]")
    except BenchError as error:
        _entry(point.name, f"Unavailable. {error}")


def _show_plugin(
    kind: points.Kind, point: points.Point, task: Task, store: Store, in_full: bool
) -> None:
    try:
        schema = schema_of(kind, point, store)
    except BenchError as error:
        _entry(point.name, f"Unavailable. {error}")
        return
    origin = f" [from {points.origin(point)}]" * (in_full or not points.is_built_in(point))
    _entry(point.name, schema.summary + origin)
    preset = getattr(task, f"{kind}s").get(point.name, {})
    for name, parameter in schema.parameters.items() if in_full else ():
        line = f"      {name} = {parameter.default or '(required)'}"
        if name in preset:
            line += f" ({task.name}: {json.dumps(preset[name], default=str)})"
        click.echo(line)
        if parameter.help:
            click.echo(indent(fill(parameter.help, 90), " " * 10))


def _entry(name: str, text: str) -> None:
    click.echo(f"  {name:<21} {text}")

"""`bench list`."""

import json
from importlib.metadata import EntryPoint
from pathlib import Path
from textwrap import fill, indent

import click

from ..errors import BenchError
from ..plugins import registry
from ..plugins.schema import schema_of
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import Task
from . import options

_SECTIONS = (*registry.SECTIONS, "tasks", "victims")


@click.command("list")
@click.argument("section", type=click.Choice(_SECTIONS), required=False)
@options.task
@options.cache
def list_(section: str | None, task: str, cache: Path | None) -> None:
    """Show what is installed. Name a section to see its parameters."""
    loaded, store = load_task(task), Store(cache)
    for title in [section] if section else _SECTIONS:
        click.secho(title, bold=True)
        if title == "victims":
            for name, victim in loaded.victims.items():
                _entry(name, f"{victim.hub or victim.folder} at {victim.size} px")
        elif title == "tasks":
            for name in registry.installed("task"):
                _show_task(name)
        else:
            for point in registry.installed(registry.SECTIONS[title]).values():
                _show_plugin(registry.SECTIONS[title], point, loaded, store, in_full=bool(section))


def _show_task(name: str) -> None:
    try:
        _entry(name, load_task(name).description)
    except BenchError as error:
        _entry(name, f"Unavailable. {error}")


def _show_plugin(
    kind: registry.Kind, point: EntryPoint, task: Task, store: Store, in_full: bool
) -> None:
    try:
        schema = schema_of(kind, point, store)
    except BenchError as error:
        _entry(point.name, f"Unavailable. {error}")
        return
    origin = "" if registry.is_built_in(point) else f" [from {registry.origin(point)}]"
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

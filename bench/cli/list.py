"""`bench list`."""

import json
from functools import partial
from importlib.metadata import EntryPoint
from inspect import getdoc
from pathlib import Path
from textwrap import fill

import click

from ..errors import BenchError
from ..keys import key_of
from ..plugins import registry
from ..plugins.choice import code_digest, plugin_class
from ..store.entry import Record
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
    index = store.shelf("index", "schemas", "parameter schemas")
    try:
        schema = index.remember(
            key_of(point.value, code_digest(point)), partial(_schema, kind, point)
        )
    except BenchError as error:
        _entry(point.name, f"Unavailable. {error}")
        return
    origin = "" if registry.is_built_in(point) else f" [from {registry.origin(point)}]"
    _entry(point.name, schema["summary"] + origin)
    preset = getattr(task, f"{kind}s").get(point.name, {})
    for name, (default, help_) in schema["parameters"].items() if in_full else ():
        changed = (
            f" ({task.name}: {json.dumps(preset[name], default=str)})" if name in preset else ""
        )
        click.echo(f"      {name} = {default}{changed}")
        if help_:
            click.echo(fill(help_, 100, initial_indent=" " * 10, subsequent_indent=" " * 10))


def _schema(kind: registry.Kind, point: EntryPoint) -> Record:
    cls = plugin_class(kind, point)
    parameters = {}
    for name, field in cls.model_fields.items():
        default = json.dumps(field.get_default(call_default_factory=True), default=str)
        parameters[field.alias or name] = (
            "(required)" if field.is_required() else default,
            field.description,
        )
    summary = (getdoc(cls) or "").partition("\n")[0] if cls.__doc__ else ""
    return {"summary": summary, "parameters": parameters}


def _entry(name: str, text: str) -> None:
    click.echo(f"  {name:<21} {text}")

"""What is installed, as `bench list` and `bench.installed` show it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..errors import BenchError
from ..registry import points
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import Task
from .schema import Parameter, schema_of

SECTIONS = (*points.SECTIONS, "tasks", "victims")


@dataclass(frozen=True)
class Item:
    name: str
    summary: str
    point: points.Point | None = None
    """Where it is registered. A victim has no such place, and nor has what is unavailable."""
    parameters: Mapping[str, Parameter] = field(default_factory=dict)


def items_of(section: str, task: Task, store: Store) -> Iterator[Item]:
    if section == "victims":
        for name, victim in task.victims.items():
            yield Item(name, victim.source + f" at {victim.size} px" * bool(victim.size))
        return
    kind = points.SECTIONS.get(section, "task")
    yield from (item_of(kind, point, store) for point in points.installed(kind).values())
    yield from (Item(name, f"Unavailable. {why}") for name, why in points.displaced(kind))


def item_of(kind: points.Kind, point: points.Point, store: Store) -> Item:
    try:
        if kind == "task":
            return Item(point.name, load_task(point.name).description, point)
        schema = schema_of(kind, point, store)
    except BenchError as error:
        return Item(point.name, f"Unavailable. {error}")
    return Item(point.name, schema.summary, point, schema.parameters)

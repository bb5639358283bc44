"""Entry points. The built-ins are found here exactly as anyone else's plugins are."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal

from ..errors import BenchError, unknown
from .blame import described
from .file import FilePoint

Kind = Literal["attack", "defense", "metric", "task"]
Point = EntryPoint | FilePoint

SECTIONS: dict[str, Kind] = {"attacks": "attack", "defenses": "defense", "metrics": "metric"}
"""Maps each section of presets in a task file to the kind of plugin that it is for."""

_DISTRIBUTION = "uae-bench"


@cache
def installed(kind: Kind) -> dict[str, EntryPoint]:
    """Plugins by name, built-ins first. The first to claim a name keeps it."""
    found: dict[str, EntryPoint] = {}
    for point in _claims(kind):
        if point.name not in ("all", "worst-case"):
            found.setdefault(point.name, point)
    return found


def displaced(kind: Kind) -> list[tuple[str, str]]:
    """The name of each plugin that claims a used one, and what to tell the user."""
    clashes = []
    for point in _claims(kind):
        if (owner := installed(kind).get(point.name)) is not point:
            message = (
                f"{origin(point)} also registers the {kind} {point.name!r}, which belongs to "
                f"{origin(owner) if owner else _DISTRIBUTION}. Rename its entry point to use it."
            )
            clashes.append((point.name, message))
    return clashes


def find(kind: Kind, name: str, folder: Path | None = None) -> Point:
    if name in installed(kind):
        return installed(kind)[name]
    if point := FilePoint.parse(name, folder):
        return point
    raise unknown(kind, name, installed(kind))


def of_factory(factory: str) -> Point:
    """The function that `file.py:name` or `package.module:name` stands for."""
    return FilePoint.parse(factory) or EntryPoint(factory, factory, "")


def load(point: Point) -> Any:
    try:
        return point.load()
    except (Exception, SystemExit) as error:
        raise BenchError(
            f"Cannot import {point.value} from {origin(point)}: {described(error)}. "
            "Repair or reinstall it."
        ) from error


def origin(point: Point) -> str:
    if isinstance(point, FilePoint):
        return str(point.file)
    return _distribution_name(point.dist) if point.dist else point.module


def is_built_in(point: Point) -> bool:
    return origin(point) == _DISTRIBUTION


@cache
def _claims(kind: Kind) -> list[EntryPoint]:
    points = entry_points(group=f"bench.{kind}s")
    return sorted(points, key=lambda point: (not is_built_in(point), point.name, point.value))


@cache
def _distribution_name(distribution: Any) -> str:
    # Each reading of a distribution's name parses its whole metadata file.
    return str(distribution.name)

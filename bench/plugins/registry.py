"""Entry points. The built-ins are found here exactly as anyone else's plugins are."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from ..errors import BenchError, unknown

Kind = Literal["attack", "defense", "metric", "task"]

SECTIONS: dict[str, Kind] = {"attacks": "attack", "defenses": "defense", "metrics": "metric"}
"""The kinds that have parameters, by their section in a task file."""

_DISTRIBUTION = "uae-bench"


@cache
def installed(kind: Kind) -> dict[str, EntryPoint]:
    """Plugins by name, built-ins first. The first to claim a name keeps it."""
    points = entry_points(group=f"bench.{kind}s")
    found: dict[str, EntryPoint] = {}
    for point in sorted(
        points, key=lambda point: (not is_built_in(point), point.name, point.value)
    ):
        found.setdefault(point.name, point)
    return found


def find(kind: Kind, name: str) -> EntryPoint:
    if name not in installed(kind):
        raise unknown(kind, name, installed(kind))
    return installed(kind)[name]


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        raise BenchError(
            f"Cannot import the plugin {point.name!r} ({point.value}): "
            f"{type(error).__name__}: {error}. Repair or reinstall {origin(point)}."
        ) from error


def origin(point: EntryPoint) -> str:
    return _distribution_name(point.dist) if point.dist else point.module


def is_built_in(point: EntryPoint) -> bool:
    return origin(point) == _DISTRIBUTION


@cache
def _distribution_name(distribution: Any) -> str:
    # Each reading of a distribution's name parses its whole metadata file.
    return str(distribution.name)

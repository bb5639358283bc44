"""Imports a plugin or a factory, under the watch unless it is built in."""

from typing import Any

from . import points
from .file import FilePoint
from .global_settings import torch_settings_kept
from .libraries import is_library
from .source import places_of, source_of
from .watch import WATCH


def load(point: points.Point) -> Any:
    if points.is_built_in(point) or is_library(point.module):
        return points.load(point)
    packages = source_of(point).packages.items()
    files = [(name, file) for name, files in packages if not is_library(name) for file in files]
    top = point.module.partition(".")[0]
    WATCH.add(files, [] if isinstance(point, FilePoint) else places_of(top))
    with torch_settings_kept():
        loaded = points.load(point)
        for name in (top, point.module):
            WATCH.catch_up(name)
    return loaded

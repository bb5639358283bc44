"""A plugin's or factory's source files, found without importing it."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from ..errors import BenchError
from ..keys import file_digest, key_of
from .file import FilePoint
from .libraries import is_installed
from .points import Point
from .watch import WATCH


@dataclass(frozen=True)
class Source:
    """A file or a whole package, and the user's own modules that it imports from the usual path.

    Installed libraries are left out, so that upgrading torch does not empty the cache.
    """

    packages: dict[str, dict[Path, str]]
    """Maps each top package to its files' hashes. The point's own comes first."""

    @property
    def digest(self) -> str:
        return key_of({name: list(files.values()) for name, files in self.packages.items()})

    @property
    def files(self) -> dict[Path, str]:
        return {file: digest for each in self.packages.values() for file, digest in each.items()}

    @property
    def place(self) -> str:
        return str(next(iter(self.files), ""))


def source_of(point: Point) -> Source:
    top = "" if isinstance(point, FilePoint) else point.module.partition(".")[0]
    packages: dict[str, dict[Path, str]] = {}
    waiting = [(top, [point.file] if isinstance(point, FilePoint) else _files(top))]
    while waiting:
        name, files = waiting.pop()
        packages[name] = {file: file_digest(file) for file in files}
        for imported in {each for file in files for each in _imports(file)} - {"bench", *packages}:
            found = places_of(imported)
            if isinstance(point, FilePoint):
                _require_neighbour(point.file.with_name(f"{imported}.py"), found)
            if not (found and is_installed(str(found[0]))):
                waiting.append((imported, _files(imported)))
    return Source(packages)


def built_in_digest(module: str) -> str:
    """A built-in imports only the core and its own package, so its imports need no following."""
    return key_of(list(map(_package_digest, ("bench", ".".join(module.split(".")[:2])))))


def places_of(name: str) -> list[Path]:
    """A package's folders, or a module's file."""
    if not (spec := _find(name)):
        return []
    origin = [spec.origin] if spec.has_location and spec.origin else []
    return list(map(Path, spec.submodule_search_locations or origin))


def _require_neighbour(neighbour: Path, found: list[Path]) -> None:
    """Python has one module of each name, so two plugins' `utils.py` cannot both be loaded."""
    if found and neighbour.is_file() and not neighbour.samefile(found[0]):
        raise BenchError(f"Python would import {found[0]} in place of {neighbour}. Rename it.")


@cache
def _package_digest(package: str) -> str:
    return key_of([file_digest(file) for file in _files(package)])


def _files(name: str) -> list[Path]:
    places = places_of(name)
    return sorted(f for each in places for f in (each.rglob("*.py") if each.is_dir() else [each]))


def _find(name: str) -> ModuleSpec | None:
    """Finds a module as Python would if no outside code had run, so that keys stay the same."""
    if name.partition(".")[0] == "bench":
        return find_spec(name)
    for finder in sys.meta_path:
        if spec := finder.find_spec(name, WATCH.usual_path() if finder is PathFinder else None):
            return spec
    return None


def _imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # Importing the plugin reports it, if it matters.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]

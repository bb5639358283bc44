"""A hash of a plugin's code, found without importing it."""

import ast
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..errors import BenchError
from ..keys import file_digest, key_of
from .file import FilePoint
from .points import Point, is_built_in

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def code_digest(point: Point) -> str:
    """Covers a plugin's file or whole package, and the user's own modules that it imports.

    Installed libraries are left out, so that upgrading torch does not empty the cache.
    """
    if is_built_in(point):
        # A built-in imports only the core and its own package, so its imports need no following.
        return key_of(list(map(_package_digest, ("bench", ".".join(point.module.split(".")[:2])))))
    top = "" if isinstance(point, FilePoint) else point.module.partition(".")[0]
    digests: dict[str, list[str]] = {}
    waiting = [(top, [point.file] if isinstance(point, FilePoint) else _files(top))]
    while waiting:
        name, files = waiting.pop()
        digests[name] = [file_digest(file) for file in files]
        for imported in {each for file in files for each in _imports(file)} - {"bench", *digests}:
            found = _files(imported)
            if isinstance(point, FilePoint):
                _require_neighbour(point.file.with_name(f"{imported}.py"), found)
            if not _is_installed(found):
                waiting.append((imported, found))
    return key_of(digests)


def _require_neighbour(neighbour: Path, found: list[Path]) -> None:
    """Python has one module of each name, so two plugins' `utils.py` cannot both be loaded."""
    if found and neighbour.is_file() and not neighbour.samefile(found[0]):
        raise BenchError(f"Python would import {found[0]} in place of {neighbour}. Rename it.")


@cache
def _package_digest(package: str) -> str:
    return key_of([file_digest(file) for file in _files(package)])


def _files(name: str) -> list[Path]:
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    origin = [Path(spec.origin)] if spec.has_location and spec.origin else []
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    return sorted(file for folder in folders for file in folder.rglob("*.py")) or origin


def _is_installed(files: list[Path]) -> bool:
    return any(
        "site-packages" in file.parts or any(map(file.is_relative_to, _INSTALLED))
        for file in files[:1]
    )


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

"""A hash of a plugin's code, found without importing it."""

import ast
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..keys import file_digest, key_of

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def source_digest(module: str) -> str:
    """Covers the module's whole package, and the user's own modules that the package imports.

    Installed libraries are left out, so that upgrading torch does not empty the cache.
    """
    top = module.partition(".")[0]
    digests: dict[str, list[str]] = {}
    waiting = [top]
    while waiting:
        name = waiting.pop()
        files = _files(name)
        if name in digests or (name != top and (name == "bench" or _is_installed(files))):
            continue
        digests[name] = [file_digest(file) for file in files]
        waiting += {imported for file in files for imported in _imports(file)}
    return key_of(digests)


@cache
def built_in_digest(package: str) -> str:
    """Covers the core and one package of built-ins, whose imports need no following."""
    return key_of([file_digest(file) for name in ("bench", package) for file in _files(name)])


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

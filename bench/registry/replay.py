"""Runs the file of a module that the user had already imported, and leaves that module alone."""

from contextlib import suppress
from importlib.machinery import SourceFileLoader
from inspect import isclass, isfunction, unwrap
from types import ModuleType
from typing import Any

from ..errors import BenchError

_PLAIN = (bool, int, float, str)


def replay(module: ModuleType) -> None:
    """This shows the watch what the import reads, and whether the module is still up to date."""
    loader, name = module.__loader__, module.__name__
    if name == "__main__" or not isinstance(loader, SourceFileLoader):
        return
    kept = ("__name__", "__file__", "__package__", "__path__", "__spec__", "__loader__")
    again = {key: value for key, value in vars(module).items() if key in kept}
    # Some modules cannot run twice. What they define until then still counts.
    with suppress(Exception):
        exec(compile(loader.get_data(loader.path), loader.path, "exec"), again)
    for key, value in again.items():
        is_fixed = key.isupper() or callable(value)
        if is_fixed and _outline(value, name) != _outline(vars(module).get(key), name):
            raise BenchError(
                f"{name}.{key} is not as {loader.path} now defines it: something was edited after "
                "it was imported. Restart Python."
            )


def _outline(value: Any, module: str) -> object:
    """The code and constants in a value, in a form that can be compared."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if getattr(value, "__module__", None) != module:
        return None
    if isfunction(function := unwrap(value)):
        return function.__code__, [_outline(each, module) for each in function.__defaults__ or ()]
    if not isclass(value):
        return None
    fields = {name: each.default for name, each in getattr(value, "model_fields", {}).items()}
    parts = {k: v for k, v in vars(value).items() if isfunction(v) or k.isupper()} | fields
    return {name: _outline(part, module) for name, part in parts.items()}

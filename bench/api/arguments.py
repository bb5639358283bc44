"""Reads and checks arguments as a notebook gives them."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, ParamSpec, TypeVar

from pydantic import AfterValidator, validate_call

from ..errors import blaming

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
"""A path that may be given as text, and may start with ~."""


def validated(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Converts arguments to their annotated types, and raises BenchError for a refused one."""
    checking = validate_call(function)

    @wraps(function)
    def wrapper(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        with blaming(function.__qualname__):
            return checking(*arguments, **named)

    return wrapper


def names_of(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str | Path) else names


def path_of(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()

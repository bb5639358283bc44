"""Reads the TOML files that users write."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .errors import BenchError, invalid


def read_toml(file: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BenchError(f"Cannot read {what.lower()} {file}: {error.strerror}.") from error
    except ValueError as error:
        raise BenchError(f"{what} {file} is not valid UTF-8 TOML: {error}.") from error


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    """Says where a refused value came from."""
    try:
        yield
    except ValidationError as error:
        raise invalid(subject, error) from None
    except BenchError as error:
        raise BenchError(f"{subject}: {error}") from None

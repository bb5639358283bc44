"""Settings as they enter a key: paths give way to what they hold."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from .store import Store


def identify(value: object, store: Store, files: dict[str, str] | None = None) -> Any:
    """A JSON form of the value. Each path that it held is noted in `files` with its hash."""
    if isinstance(value, BaseModel):
        # Without the unset ones, so that a new optional setting leaves old keys as they were.
        value = value.model_dump(exclude_none=True)
    if isinstance(value, dict):
        return {str(key): identify(item, store, files) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [identify(item, store, files) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((identify(item, store, files) for item in value), key=str)
    if isinstance(value, Path):
        digest = store.content(value)
        if files is not None:
            files[str(value)] = digest
        return digest
    return to_jsonable_python(value)

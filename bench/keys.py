"""Hashes: of values for cache keys and seeds, and of files for what they hold."""

import hashlib
import json
from pathlib import Path

from .errors import BenchError


def key_of(*parts: object) -> str:
    """A 128-bit hash of JSON values, whatever the order of their dictionaries' keys."""
    return bytes_digest(json.dumps(parts, sort_keys=True, allow_nan=False).encode())


def seed_of(*parts: object) -> int:
    """A seed for a random generator. Different parts give unrelated streams."""
    return int(key_of(*parts)[:15], 16)


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder, in a fixed order, less litter such as .DS_Store."""
    found = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name != "__MACOSX":
            found += visible_files(path) if path.is_dir() else [path]
    return found

"""Hashes: of values for cache keys and seeds, and of files for what they hold."""

import hashlib
import json
import re
from pathlib import Path

from .errors import BenchError

_KEY = re.compile("[0-9a-f]{32}")
# Maps a key to the hashes of the outside code that went into it, through however many other keys.
_outside_code: dict[str, set[str]] = {}


def key_of(*parts: object) -> str:
    """A 128-bit hash of JSON values, whatever the order of their dictionaries' keys."""
    text = json.dumps(parts, sort_keys=True, allow_nan=False)
    key = bytes_digest(text.encode())
    if code := outside_code_in(text):
        _outside_code.setdefault(key, code)
    return key


def mark_as_outside_code(key: str) -> None:
    """Says that a key is the hash of code whose results also depend on what it reads."""
    _outside_code[key] = {key}


def outside_code_in(text: str) -> set[str]:
    """The marked hashes that any key in the text was made from."""
    keys = _KEY.findall(text) if _outside_code else ()
    return {code for key in keys for code in _outside_code.get(key, ())}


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

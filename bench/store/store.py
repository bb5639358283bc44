"""The cache folder: `v1/KIND/KEY/NAME.entry`."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..errors import MissingFileError
from ..hub.datasets import hub_files, is_hub_data
from ..keys import (
    bytes_digest,
    file_digest,
    key_of,
    mark_as_outside_code,
    outside_code_in,
    visible_files,
)
from .entry import FORMAT_VERSION, abandoned_in
from .pins import Pins, stamp_of
from .shelf import Shelf
from .variant import Code, Variant

KINDS = ("cases", "prepared", "images", "verdicts", "features", "metrics", "index")

# Below this size, hashing a file is as quick as looking its hash up.
_INDEXED_BYTES = 2**20


class Store:
    """The cache as one run sees it."""

    def __init__(self, folder: str | Path | None = None) -> None:
        chosen = folder or os.environ.get("BENCH_CACHE") or user_cache_path("uae-bench")
        self.folder = Path(chosen).expanduser().absolute()
        self.root = self.folder / f"v{FORMAT_VERSION}"
        self.variants: dict[str, Variant] = {}
        """Maps the hash of each piece of outside code in the run to its variant."""
        self._pins, self._visited, self._confirming = Pins(), set[Path](), threading.Lock()

    def shelf(self, kind: str, key: str, label: str = "") -> Shelf:
        folder = self._visit(kind, self.name_on_disk(key))
        return Shelf(folder, label, self.name_on_disk, self.confirm)

    def follow(self, key: str, code: Code, label: str) -> None:
        """Keeps all that is made from the code's key apart for each state of what it reads."""
        if key not in self.variants:
            mark_as_outside_code(key)
            shelf = Shelf(self._visit("index", key), f"what {label} has read")
            self.variants[key] = Variant(shelf, code)

    def confirm(self, with_others: bool = False) -> None:
        """Raises if anything that the run has read differs from what its keys stand for."""
        with self._confirming:
            self._pins.check()
            for variant in list(self.variants.values()):
                variant.update(with_others)

    def content(self, path: Path) -> str:
        """A hash of what a file, a folder, a pattern or a hub data set holds, wherever it lies."""
        return content_digest(path, self._pinned_digest)

    def digest(self, file: Path) -> str:
        """A file's hash. Unlike `content`, it lets the file change later in the run."""
        if not (stamp := stamp_of(file)) or stamp[0] < _INDEXED_BYTES:
            return file_digest(file)
        hashes = Shelf(self._visit("index", "files"), "file hashes")
        name = key_of(str(file.resolve()), *stamp)
        return str(hashes.remember(name, lambda: {"digest": file_digest(file)})["digest"])

    def _pinned_digest(self, file: Path) -> str:
        if not (stamp := stamp_of(file)):
            raise MissingFileError(file)
        self._pins.add(file, stamp)
        return self.digest(file)

    def name_on_disk(self, key: str) -> str:
        """The key itself, unless it was made from outside code, whose variants then join it."""
        names = sorted(self.variants[code].name for code in outside_code_in(key))
        return bytes_digest(f"{key}{names}".encode()) if names else key

    def has_inputs(self, key: str) -> bool:
        """Whether outside code that went into the key has been seen to read anything."""
        self.confirm()
        return any(self.variants[code].inputs for code in outside_code_in(key))

    def _visit(self, kind: str, key: str) -> Path:
        if (folder := self.root / kind / key) not in self._visited:
            self._visited.add(folder)
            # The date is for `bench cache prune`. A new or read-only shelf stays as it is.
            with suppress(OSError):
                os.utime(folder)
                for path in abandoned_in(folder):
                    path.unlink(missing_ok=True)
        return folder


def content_digest(path: Path, digest: Callable[[Path], str]) -> str:
    if is_hub_data(path):
        return key_of(list(map(digest, hub_files(path))))
    if path.is_dir():
        files = visible_files(path)
        return key_of({file.relative_to(path).as_posix(): digest(file) for file in files})
    if "*" in path.name and not path.exists():
        return key_of(path.name, content_digest(path.parent, digest))
    return digest(path)


def identify(value: object, store: Store, files: dict[str, str] | None = None) -> Any:
    """Settings as they enter a key: JSON, with a hash for each path, also noted in `files`."""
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

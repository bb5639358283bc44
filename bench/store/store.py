"""The cache folder: `v1/KIND/KEY/NAME.entry`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..errors import MissingFileError
from ..hub.datasets import hub_files, is_hub_data
from ..keys import file_digest, key_of, visible_files
from .entry import FORMAT_VERSION
from .shelf import Shelf

KINDS = ("cases", "prepared", "images", "verdicts", "features", "metrics", "index")

# Below this size, hashing a file is as quick as looking its hash up.
_INDEXED_BYTES = 2**20


class Store:
    def __init__(self, folder: str | Path | None = None) -> None:
        chosen = folder or os.environ.get("BENCH_CACHE") or user_cache_path("uae-bench")
        self.folder = Path(chosen).expanduser().absolute()
        self.root = self.folder / f"v{FORMAT_VERSION}"

    def shelf(self, kind: str, key: str, label: str = "") -> Shelf:
        # The date is for `bench cache prune`. A new or read-only shelf stays as it is.
        with suppress(OSError):
            os.utime(self.root / kind / key)
        return Shelf(self.root / kind / key, label)

    def content(self, path: Path) -> str:
        """A hash of what a file, a folder, a pattern or a hub data set holds, wherever it lies."""
        if is_hub_data(path):
            return key_of(list(map(self.content, hub_files(path))))
        if path.is_dir():
            files = visible_files(path)
            return key_of({file.relative_to(path).as_posix(): self.content(file) for file in files})
        if "*" in path.name and not path.exists():
            return key_of(path.name, self.content(path.parent))
        if not path.exists():
            raise MissingFileError(path)
        stat = path.stat()
        if stat.st_size < _INDEXED_BYTES:
            return file_digest(path)
        state = key_of(str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        hashes = self.shelf("index", "files", "file hashes")
        return str(hashes.remember(state, lambda: {"digest": file_digest(path)})["digest"])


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

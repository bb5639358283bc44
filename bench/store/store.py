"""The cache folder: `v1/KIND/KEY/NAME.entry`."""

import os
from pathlib import Path

from platformdirs import user_cache_path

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
        shelf = Shelf(self.root / kind / key, label)
        shelf.mark_used()
        return shelf

    def content(self, path: Path) -> str:
        """A hash of what a file, a folder or a hub data set holds, wherever it lies."""
        if is_hub_data(path):
            return key_of(list(map(self.content, hub_files(path))))
        if path.is_dir():
            files = visible_files(path)
            return key_of({file.relative_to(path).as_posix(): self.content(file) for file in files})
        if not path.exists():
            raise MissingFileError(path)
        stat = path.stat()
        if stat.st_size < _INDEXED_BYTES:
            return file_digest(path)
        state = key_of(str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        hashes = self.shelf("index", "files", "file hashes")
        return str(hashes.remember(state, lambda: {"digest": file_digest(path)})["digest"])

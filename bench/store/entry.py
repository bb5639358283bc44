"""One cache file: a checksum line, a line of JSON, then any bytes."""

import json
import os
import platform
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import BenchError
from ..keys import bytes_digest, key_of

FORMAT_VERSION = 1
PARTIAL_SUFFIX = ".partial"

# A younger partial file of another machine may belong to a run that is still writing it.
_ABANDONED_AFTER_SECONDS = 3600

Record = dict[str, Any]


class DamagedEntryError(BenchError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"The cache entry {path} is damaged or gone. Run again to recompute it.")


@dataclass(frozen=True)
class Entry:
    """An entry that was whole when read. Its payload stays on disk until it is asked for."""

    path: Path
    record: Record
    checksum: str

    @classmethod
    def read(cls, path: Path) -> "Entry":
        checksum, record, _ = _split(path)
        return cls(path, json.loads(record), checksum)

    @classmethod
    def write(cls, path: Path, record: Record, payload: bytes) -> "Entry":
        line = json.dumps(record, allow_nan=False).encode()
        body = line + b"\n" + payload
        checksum = bytes_digest(body)
        write_atomically(path, _first_line(checksum) + b"\n" + body)
        return cls(path, json.loads(line), checksum)

    def payload(self) -> bytes:
        try:
            return _split(self.path)[2]
        except FileNotFoundError:
            raise DamagedEntryError(self.path) from None


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the whole new one, however this process ends.

    A link stays a link, and a file keeps its permissions.
    """
    path = path.resolve() if path.is_symlink() else path
    partial = path.with_name(f".{_this_machine()}-{os.getpid()}-{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def abandoned_in(folder: Path) -> Iterator[Path]:
    """The partial files that killed runs have left in a folder."""
    for path in folder.glob(f"*{PARTIAL_SUFFIX}"):
        writer = re.match(rf"\.{_this_machine()}-(\d+)-", path.name)
        with suppress(FileNotFoundError):
            idle = time.time() - path.stat().st_mtime
            if idle > _ABANDONED_AFTER_SECONDS or (writer and _has_ended(int(writer[1]))):
                yield path


@cache
def _this_machine() -> str:
    # Containers may share their host's name, but number their processes apart.
    return key_of(platform.node(), os.path.realpath("/proc/self/ns/pid").partition(":")[2])[:8]


def _has_ended(process: int) -> bool:
    try:
        # Elsewhere, any signal would end it.
        if os.name == "posix":
            os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def cannot_write(path: Path, error: OSError) -> BenchError:
    return BenchError(
        f"Cannot write {path}: {error.strerror}. Finished work is kept. Free some space "
        "(see `bench cache prune --help`) or choose another folder, then run again."
    )


def _first_line(checksum: str) -> bytes:
    return f"uae-bench {FORMAT_VERSION} {checksum}".encode()


def _split(path: Path) -> tuple[str, bytes, bytes]:
    first_line, _, body = path.read_bytes().partition(b"\n")
    checksum = bytes_digest(body)
    if first_line != _first_line(checksum):
        raise DamagedEntryError(path)
    record, _, payload = body.partition(b"\n")
    return checksum, record, payload

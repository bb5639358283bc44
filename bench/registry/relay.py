"""Carries messages from forked processes, such as a DataLoader's workers, to their parent."""

import json
import os
from tempfile import TemporaryFile
from typing import Any
from weakref import finalize


class Relay:
    def __init__(self) -> None:
        self._parent, self._received = os.getpid(), 0
        self._file = TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        finalize(self, self._file.close)

    @property
    def is_ours(self) -> bool:
        """Whether this process is the parent."""
        return os.getpid() == self._parent

    def send(self, *message: object) -> None:
        self._file.write(json.dumps(message).encode() + b"\n")

    def receive(self) -> list[Any]:
        """The messages that have come since the last call."""
        if not (size := os.fstat(self._file.fileno()).st_size - self._received):
            return []
        # The last line may be half written.
        *lines, _ = os.pread(self._file.fileno(), size, self._received).split(b"\n")
        self._received += sum(len(line) + 1 for line in lines)
        return list(map(json.loads, lines))

"""Tells a listener what Python code reads, writes and imports.

Python's audit events show most of it. The functions that raise none are wrapped.
"""

import builtins
import importlib
import os
import re
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce, wraps
from importlib.util import resolve_name
from types import FrameType, ModuleType
from typing import Any, Protocol

from .inputs import ALL_VARIABLES, FILE, LISTING, PRESENCE, VARIABLE, WORKING_FOLDER

WRITTEN, FOLDER_MADE, THREAD = "written", "folder made", "thread"

# Maps an audit event to what it means, and to the position of the argument that it is about.
_EVENTS = {
    **dict.fromkeys(("os.listdir", "os.scandir"), (LISTING, 0)),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), (WRITTEN, 1)),
    **dict.fromkeys(("os.remove", "os.utime"), (WRITTEN, 0)),
    "os.mkdir": (FOLDER_MADE, 0),
    "sqlite3.connect": (FILE, 0),
    "ctypes.dlopen": (FILE, 0),
}
# The same for functions. Those of libraries open their files in compiled code.
_FUNCTIONS = {
    **{f"os.path:{name}": (PRESENCE, 0) for name in ("exists", "lexists", "isfile", "isdir")},
    **{f"pathlib:Path.{name}": (PRESENCE, 0) for name in ("exists", "is_file", "is_dir")},
    "os:_Environ.__getitem__": (VARIABLE, 1),
    "os:_Environ.__iter__": (ALL_VARIABLES, 0),
    "os:getcwd": (WORKING_FOLDER, 0),
    "threading:Thread.start": (THREAD, 0),
    "cv2:imread": (FILE, 0),
    "cv2:imwrite": (WRITTEN, 0),
    "h5py:File.__init__": (FILE, 1),
    "onnxruntime:InferenceSession.__init__": (FILE, 1),
    "pyarrow.parquet:ParquetFile.__init__": (FILE, 1),
    "pyarrow.parquet:read_table": (FILE, 0),
    **{f"safetensors{part}:safe_open": (FILE, 0) for part in ("", ".torch", ".numpy")},
    **{f"safetensors{part}:save_file": (WRITTEN, 1) for part in (".torch", ".numpy")},
    "torch:from_file": (FILE, 0),
    "torch:save": (WRITTEN, 1),
    "torch.jit:load": (FILE, 0),
    **{f"torchvision.io{part}:read_file": (FILE, 0) for part in ("", ".image")},
}


class Listener(Protocol):
    def used(self, kind: str, subject: Any, caller: FrameType | None) -> None: ...

    def imported(self, name: str, parts: Sequence[str], caller: FrameType | None) -> None:
        """Follows `from name import parts`, whether or not that succeeded."""


class Hooks:
    """Once made, they last as long as the process, as every audit hook does."""

    def __init__(self, listener: Listener) -> None:
        self._listener, self._busy = listener, threading.local()
        self._unwrapped: dict[str, list[str]] = {}
        for name in _FUNCTIONS:
            self._unwrapped.setdefault(re.split("[.:]", name)[0], []).append(name)
        for package in self._unwrapped:
            self._wrap(package)
        self._plain_import, builtins.__import__ = builtins.__import__, self._import
        self._plain_import_module = importlib.import_module
        importlib.import_module = self._import_module
        sys.addaudithook(self._audit)

    def _tell(self, kind: str, subject: Any) -> None:
        # The listener reads files too.
        if not getattr(self._busy, "now", False):
            self._busy.now = True
            try:
                self._listener.used(kind, subject, sys._getframe(1).f_back)
            finally:
                self._busy.now = False

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_TRUNC):
                self._tell(FILE, path)
            if flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
                self._tell(WRITTEN, path)
        elif event == "subprocess.Popen" and isinstance(words := arguments[1], list | tuple):
            for word in words:
                if str(word).endswith((".py", ".sh")):
                    self._tell(FILE, word)
        elif event in _EVENTS:
            kind, position = _EVENTS[event]
            self._tell(kind, arguments[position])

    def _wrap(self, package: str) -> None:
        """Wraps those of a package's functions whose modules have been imported."""
        for name in list(self._unwrapped.get(package, ())):
            module, attribute = name.split(":")
            if (found := sys.modules.get(module)) and not _is_importing(found):
                self._unwrapped[package].remove(name)
                *path, last = attribute.split(".")
                with suppress(AttributeError):
                    owner = reduce(getattr, path, found)
                    wrapped = self._telling(getattr(owner, last), *_FUNCTIONS[name])
                    wrapped.__module__, wrapped.__qualname__ = module, attribute  # For pickle.
                    setattr(owner, last, wrapped)

    def _telling(self, function: Callable[..., Any], kind: str, position: int) -> Any:
        @wraps(function, updated=())
        def told(*arguments: Any, **named: Any) -> Any:
            by_name = [each for each in named.values() if isinstance(each, str | os.PathLike)]
            self._tell(kind, [*arguments[position:], *by_name, None][0])
            return function(*arguments, **named)

        if not isinstance(function, type):
            return told
        # A class stays a class, since annotations may name it.
        return type(function.__name__, (), {"__new__": lambda _, *a, **named: told(*a, **named)})

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        module = None
        try:
            module = self._plain_import(name, globals, locals, fromlist, level)
        finally:
            self._imported(getattr(module, "__name__", name) if level else name, fromlist or ())
        return module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        try:
            return self._plain_import_module(name, package)
        finally:
            self._imported(resolve_name(name, package), ())

    def _imported(self, name: str, parts: Sequence[str]) -> None:
        self._wrap(name.partition(".")[0])
        self._listener.imported(name, parts, sys._getframe(1).f_back)


def _is_importing(module: ModuleType) -> bool:
    return getattr(module.__spec__, "_initializing", False)

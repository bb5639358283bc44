"""Keeps a record of what each file of outside code has read.

Outside code is a plugin that is not built in, a model's factory, and the modules that they import
from anywhere but installed libraries. A read belongs to each such file on the stack at the time.
"""

import os
import sys
import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from importlib import invalidate_caches
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from ..errors import BenchError
from . import hooks
from .inputs import (
    ABSENT,
    ALL_VARIABLES,
    FILE,
    LISTING,
    ON_DISK,
    PRESENCE,
    VARIABLE,
    WORKING_FOLDER,
    Inputs,
    Surroundings,
    path_of,
)
from .libraries import is_installed, is_library
from .relay import Relay
from .replay import replay

UNSTEADY = "read in two states"

# What these read, when outside code calls them, is not an input of that code.
_NOT_ON_ITS_BEHALF = (
    *("bench.compute", "bench.interface", "bench.pipeline", "bench.store", "bench.models.meter"),
    *("importlib.metadata", "inspect", "linecache", "submitit"),
    *("torch._dynamo", "torch._inductor", "triton"),
)
# These only pass a variable on. The variables that other libraries read are their own.
_GO_BETWEENS = ("os", "collections.abc", "posixpath", "ntpath", hooks.__name__, "pydantic_settings")
_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")


@dataclass(eq=False)
class _Reader:
    """One file of outside code."""

    package: str
    inputs: Inputs = field(default_factory=dict)
    imports: set[str] = field(default_factory=set)
    """The top packages that it has imported."""
    added_to_path: list[str] = field(default_factory=list)


class Watch:
    def __init__(self) -> None:
        self.surroundings = Surroundings()
        self._readers: dict[str, _Reader] = {}
        self._imported_here: set[str] = set()
        self._replayed: set[str] = set()
        self._package_folders: set[str] = set()
        self._written: set[Path] = set()
        self._starters: WeakKeyDictionary[threading.Thread, list[_Reader]] = WeakKeyDictionary()
        self._known_path: set[str] = set()
        self._hooks: hooks.Hooks | None = None
        self._relay: Relay | None = None

    def begin_run(self, surroundings: Surroundings) -> None:
        """If anything that outside code has read has changed, that code will be imported anew."""
        self.surroundings, self._known_path = surroundings, set(sys.path)
        if self._relay and not self._relay.is_ours:
            self._relay = Relay()
        seen = {item for reader in self._readers.values() for item in reader.inputs.items()}
        invalidate_caches()
        if all(surroundings.state(name) == state for name, state in seen):
            return
        sys.path[:] = self.usual_path()
        for name in self._imported_here:
            sys.modules.pop(name, None)
        for record in (self._readers, self._imported_here, self._replayed, self._written):
            record.clear()

    def add(self, files: Iterable[tuple[str, Path]], package_folders: Iterable[Path]) -> None:
        """Starts to watch files that are about to be imported. Each comes after its top package."""
        for package, file in files:
            self._readers.setdefault(str(file), _Reader(package))
        self._package_folders |= {f"{folder}{os.sep}" for folder in package_folders}
        self._known_path = set(sys.path)
        self._relay, self._hooks = self._relay or Relay(), self._hooks or hooks.Hooks(self)

    def covers(self, file: str) -> bool:
        return file in self._readers

    def usual_path(self) -> list[str]:
        """`sys.path` without the folders that outside code has put on it."""
        added = {folder for reader in self._readers.values() for folder in reader.added_to_path}
        return [folder for folder in sys.path if folder not in added]

    def inputs_of(self, files: Collection[Path]) -> tuple[Inputs, set[str]]:
        """What these files and their imports have read, and which of it they have also written.

        What they have written counts in the state that they have left it in.
        """
        everyone = dict(self._readers)
        self._hear_forks(everyone.values())
        readers = {everyone[str(file)] for file in files if str(file) in everyone}
        while more := _imported_by(readers, everyone.values()) - readers:
            readers |= more
        inputs, own = Inputs(), set[str]()
        for reader in readers:
            for name, state in list(reader.inputs.items()):
                if self._is_own(name):
                    own.add(name)
                    state = reader.inputs[name] = self.surroundings.state(name)
                    if state == ABSENT:
                        del reader.inputs[name]
                        continue
                _note(inputs, name, state)
        return inputs, own

    def used(self, kind: str, subject: Any, caller: FrameType | None) -> None:
        if caller and caller.f_code.co_filename == "<frozen importlib._bootstrap_external>":
            if kind == FILE:
                self._loading(os.fspath(subject), caller)
            return
        if not (readers := self._readers_of(caller, directly=kind in (VARIABLE, ALL_VARIABLES))):
            return
        if kind == hooks.THREAD:
            self._starters[subject] = readers
        elif kind in (ALL_VARIABLES, WORKING_FOLDER):
            self._read(readers, kind)
        elif kind == VARIABLE:
            self._read(readers, kind + os.fsdecode(subject))
        elif kind == LISTING and subject is None:
            self._used_path(readers, kind, os.curdir)
        elif isinstance(subject, str | bytes | os.PathLike):
            self._used_path(readers, kind, os.fsdecode(subject))

    def imported(self, name: str, parts: Sequence[str], caller: FrameType | None) -> None:
        reader = caller and self._readers.get(caller.f_code.co_filename)
        if not reader or is_library(name):
            return
        reader.imports.add(package := name.partition(".")[0])
        reader.added_to_path += [each for each in sys.path if each not in self._known_path]
        self._known_path |= {*sys.path}
        self._check_added_folders(reader, package)
        for module in (package, name, *(f"{name}.{part}" for part in parts)):
            self.catch_up(module)

    def catch_up(self, name: str) -> None:
        """Finds what a module read when it was imported, if that was before it was watched."""
        file = getattr(sys.modules.get(name), "__file__", None)
        if not file or name in self._imported_here or name in self._replayed:
            return
        if self._is_outside(name, file):
            self._replayed.add(name)
            reader = self._readers.setdefault(file, _Reader(name.partition(".")[0]))
            self._used_path([reader], FILE, file)
            replay(sys.modules[name])

    def _is_outside(self, module: str, file: str) -> bool:
        return self.covers(file) or not (is_installed(file) or is_library(module))

    def _loading(self, file: str, caller: FrameType) -> None:
        module = getattr(caller.f_locals.get("self"), "name", "")
        is_bytecode = Path(file).parent.name == "__pycache__"
        source = source_from_cache(file) if is_bytecode else file
        if not self._is_outside(module, source):
            return
        readers = self._readers_of(caller)
        if not (readers or self.covers(source)):
            return
        if is_bytecode:
            # Python would take it for current after an edit within the same second.
            raise FileNotFoundError(file)
        if module not in self._replayed:
            self._imported_here.add(module)
        reader = self._readers.setdefault(file, _Reader(module.partition(".")[0]))
        self._used_path([reader, *readers], FILE, file)

    def _check_added_folders(self, reader: _Reader, name: str) -> None:
        """A module that appears later in a folder that was put on the path changes the import."""
        offered = [
            Path(each, name + end).absolute()
            for each in reader.added_to_path
            for end in ("", ".py")
        ]
        for path in offered:
            self._read([reader], f"{PRESENCE}{path}")
        modules = [each for each in offered if each.is_file() or (each / "__init__.py").is_file()]
        file = getattr(sys.modules.get(name), "__file__", None) or ""
        if (
            modules
            and self.covers(file)
            and not any(map(Path(file).absolute().is_relative_to, modules))
        ):
            raise BenchError(f"Python would import {file} in place of {modules[0]}. Rename it.")

    def _used_path(self, readers: list[_Reader], kind: str, text: str) -> None:
        path = Path(os.path.normpath(Path(text).absolute()))
        if str(path).startswith(_SYSTEM_FOLDERS) or (
            is_installed(str(path))
            and not (self.covers(text) or str(path).startswith((*self._package_folders,)))
        ):
            return
        if kind in ON_DISK:
            self._read(readers, f"{kind}{path}")
            if not Path(text).is_absolute():
                self._read(readers, WORKING_FOLDER)
        elif kind == hooks.WRITTEN or not path.exists():
            self._written.add(path)
            self._tell_parent([], hooks.WRITTEN, str(path))

    def _read(self, readers: list[_Reader], name: str) -> None:
        state = ABSENT if self._is_own(name) else self.surroundings.state(name)
        for reader in readers:
            _note(reader.inputs, name, state)
        self._tell_parent(readers, name, state)

    def _tell_parent(self, readers: list[_Reader], name: str, state: str) -> None:
        if self._relay and not self._relay.is_ours:
            # A fork keeps each object's id.
            self._relay.send(list(map(id, readers)), name, state)

    def _hear_forks(self, everyone: Collection[_Reader]) -> None:
        for ids, name, state in self._relay.receive() if self._relay else ():
            if name == hooks.WRITTEN:
                self._written.add(Path(state))
            for reader in (each for each in everyone if id(each) in ids):
                _note(reader.inputs, name, state)

    def _is_own(self, name: str) -> bool:
        """Whether outside code has written this path, a folder above it, or a file in it."""
        if not (self._written and (path := path_of(name))):
            return False
        return not self._written.isdisjoint((path, *path.parents)) or (
            name.startswith(LISTING) and any(e.parent == path for e in list(self._written))
        )

    def _readers_of(self, frame: FrameType | None, directly: bool = False) -> list[_Reader]:
        readers: list[_Reader] = []
        while frame:
            module = str(frame.f_globals.get("__name__"))
            if reader := self._readers.get(frame.f_code.co_filename):
                readers.append(reader)
            elif (
                frame.f_code.co_name == "<module>"  # A library is setting itself up.
                or module.startswith(_NOT_ON_ITS_BEHALF)
                or (directly and not readers and not module.startswith(_GO_BETWEENS))
            ):
                return readers
            frame = frame.f_back
        return readers + self._starters.get(threading.current_thread(), [])


def _imported_by(readers: Collection[_Reader], everyone: Iterable[_Reader]) -> set[_Reader]:
    packages = set[str]().union(*(reader.imports for reader in readers))
    return {reader for reader in everyone if reader.package in packages}


def _note(inputs: Inputs, name: str, state: str) -> None:
    if inputs.setdefault(name, state) != state:
        inputs[name] = UNSTEADY


WATCH = Watch()
"""There is one, as there is one `sys.modules`."""

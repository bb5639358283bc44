"""`path/to/file.py:Name`: code that is used where it lies, with no packaging."""

import re
import sys
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from ..errors import BenchError, MissingFileError
from ..keys import key_of

FILE_AND_NAME = re.compile(r"([^=]+?\.py):(\w+)")


@dataclass(frozen=True)
class FilePoint:
    """A name in a Python file, with the attributes that an entry point has."""

    file: Path
    attr: str
    dist: None = None

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> "FilePoint | None":
        if text.endswith(".py"):
            raise BenchError(f"Say what to take from the file: {text}:Name.")
        if not (match := FILE_AND_NAME.fullmatch(text)):
            return None
        file = ((folder or Path()) / Path(match[1]).expanduser()).resolve()
        if not file.is_file():
            raise MissingFileError(file)
        # Last, so that the file finds its neighbours and they displace no library.
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        return cls(file, match[2])

    @property
    def name(self) -> str:
        return f"{self.file.name}:{self.attr}"

    @property
    def value(self) -> str:
        """What enters keys. It leaves out the path, so that moving the file keeps its results."""
        return self.attr

    @property
    def module(self) -> str:
        return f"bench_file_{key_of(str(self.file))}"

    def load(self) -> Any:
        if self.module not in sys.modules:
            loader = SourceFileLoader(self.module, str(self.file))
            spec = spec_from_file_location(self.module, self.file, loader=loader)
            assert spec is not None
            sys.modules[self.module] = module = module_from_spec(spec)
            try:
                # Not from bytecode, which misses an edit made within one second.
                exec(compile(loader.get_data(loader.path), loader.path, "exec"), vars(module))
            except BaseException:
                del sys.modules[self.module]
                raise
        return getattr(sys.modules[self.module], self.attr)

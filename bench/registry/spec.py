"""The `name:parameter=value,parameter=value` syntax of the command line."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ..errors import BenchError, unknown
from .file import FILE_AND_NAME

# A comma starts a new parameter only before `word=`, so lists and paths may hold commas.
_BETWEEN_PARAMS = re.compile(r",\s*(?=[\w-]+\s*=)")
# The colon of a Windows drive letter does not end the name.
_AFTER_NAME = re.compile(r":(?![\\/])")


@dataclass(frozen=True)
class Spec:
    name: str
    params: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Spec":
        if in_file := FILE_AND_NAME.match(text):
            name, rest = in_file[0], [text[in_file.end() :].removeprefix(":")]
        else:
            name, *rest = _AFTER_NAME.split(text, maxsplit=1)
        params: dict[str, str] = {}
        for assignment in _BETWEEN_PARAMS.split(rest[0]) if any(rest) else ():
            key, _, value = (part.strip() for part in assignment.partition("="))
            key = key.replace("-", "_")
            if not key or not value:
                raise BenchError(
                    f"Cannot read {assignment!r} in {text!r}. Write {name}:parameter=value."
                )
            if key in params:
                raise BenchError(f"{text!r} sets {key!r} twice. Keep one.")
            params[key] = value
        return cls(name.strip(), params)

    def allow_only(self, names: Collection[str]) -> None:
        for key in self.params:
            if key not in names:
                raise unknown(f"{self.name} parameter", key, names)

    def __str__(self) -> str:
        params = ",".join(f"{key}={value}" for key, value in self.params.items())
        return f"{self.name}:{params}" if params else self.name

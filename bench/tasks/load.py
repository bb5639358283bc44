"""From `--task NAME|FILE[:setting=value]` to a validated task."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import BenchError, invalid
from ..plugins import registry
from ..plugins.spec import Spec
from .schema import Task

_SET_ON_COMMAND_LINE = ("path", "targets", "sources", "margin", "confidence")
_PRESETS = ("attacks", "defenses", "metrics")


def load_task(text: str | Path) -> Task:
    """The task, named as it was asked for, so that a table shows any changed setting."""
    spec = Spec(str(text), {}) if isinstance(text, Path) else Spec.parse(text)
    task = _read(_locate(spec.name, Path.cwd()), ())
    if not spec.params:
        return task
    spec.allow_only(_SET_ON_COMMAND_LINE)
    changes: dict[str, Any] = {"name": str(Spec(task.name, spec.params)), **spec.params}
    if "sources" in changes:
        changes["sources"] = changes["sources"].split(",")
    with _blaming(f"Task {task.name}"):
        return task.changed(changes)


def _locate(name: str, folder: Path) -> Path:
    if name.lower().endswith(".toml"):
        return (folder / Path(name).expanduser()).resolve()
    return Path(registry.load(registry.find("task", name)))


def _read(file: Path, extended_by: tuple[Path, ...]) -> Task:
    if file in extended_by:
        raise BenchError(f"Task file {file} extends itself. Remove an `extends` line.")
    try:
        settings = {"name": file.stem} | tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BenchError(f"Cannot read task file {file}: {error.strerror}.") from error
    except ValueError as error:
        raise BenchError(f"Task file {file} is not valid UTF-8 TOML: {error}.") from error
    for section in _PRESETS:
        settings[section] = _anchored(settings.get(section, {}), file.parent)
    if parent := settings.pop("extends", None):
        inherited = _read(_locate(str(parent), file.parent), (*extended_by, file)).model_dump()
        settings = _overlay(inherited, settings)
    with _blaming(f"Task file {file}"):
        return Task.model_validate(settings, context=file.parent)


def _anchored(value: object, folder: Path) -> object:
    """A preset's `./path` or `../path` lies beside the task file, as the task's own paths do."""
    if isinstance(value, dict):
        return {key: _anchored(item, folder) for key, item in value.items()}
    is_path = isinstance(value, str) and value.startswith(("./", "../"))
    return str(folder / str(value)) if is_path else value


def _overlay(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    # The parent's artifacts are still found, but `bench train` never writes among them.
    folders = [*filter(None, [inherited.pop("artifacts")]), *inherited["inherited_artifacts"]]
    merged = inherited | own | {"inherited_artifacts": folders}
    for section in ("victims", *_PRESETS):
        if isinstance(own.get(section), dict):
            # The file's own entries come first, which makes its first victim the default.
            kept = {k: v for k, v in inherited[section].items() if k not in own[section]}
            merged[section] = own[section] | kept
    return merged


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise invalid(subject, error) from None
    except BenchError as error:
        raise BenchError(f"{subject}: {error}") from None

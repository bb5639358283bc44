"""From `--task NAME|FILE[:setting=value]` to a validated task."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ..errors import BenchError, blaming, unknown
from ..registry import points
from ..registry.spec import Spec
from .schema import Presets, Task
from .section import WEIGHTS, placed, read_toml

_ON_COMMAND_LINE = (
    *("path", "size", "targets", "sources"),
    *("margin", "effort", "confidence", "trust_victims"),
)
_SECTIONS: dict[str, points.Kind] = points.SECTIONS | {"attacks_on_real_images": "attack"}
_AS_PRESETS = TypeAdapter(Presets)
_AS_NAMED_PRESETS = TypeAdapter(dict[str, Presets])


def load_task(text: str | Path, folder: Path | None = None) -> Task:
    """The task, named as it was asked for, so that a table shows any changed setting.

    Relative paths start from `folder`, or else from the working folder.
    """
    spec = Spec(str(text), {}) if isinstance(text, Path) else Spec.parse(text)
    task = _read(_locate(spec.name, folder or Path.cwd()), ())
    task = _as_asked(task, spec, folder) if spec.params else task
    if task.inverts:
        return task.changed({"attacks": _merged(task.attacks, task.attacks_on_real_images)})
    return task


def _as_asked(task: Task, spec: Spec, folder: Path | None) -> Task:
    spec.allow_only(_ON_COMMAND_LINE)
    changes: dict[str, Any] = {"name": str(Spec(task.name, spec.params)), **spec.params}
    if "sources" in changes:
        changes["sources"] = changes["sources"].split(",")
    with blaming(f"Task {task.name}"):
        if "size" in changes:
            if task.generator:
                raise BenchError("Its generator fixes its `size`.")
            # Training and calibration follow this change, since their images must match.
            task = Task.model_validate(task.model_dump() | {"size": changes["size"]})
        return task.changed(changes, folder)


def _locate(name: str, folder: Path) -> Path:
    if name.lower().endswith(".toml"):
        return (folder / Path(name).expanduser()).resolve()
    point = points.find("task", name, folder)
    if not isinstance(file := points.load(point), str | Path):
        raise BenchError(f"{point.value} must be the path of a task file.")
    return Path(file)


def _read(file: Path, extended_by: tuple[Path, ...]) -> Task:
    if file in extended_by:
        raise BenchError(f"Task file {file} extends itself. Remove an `extends` line.")
    settings = {"name": file.stem} | read_toml(file, "Task file")
    with blaming(f"Task file {file}"):
        settings |= {section: _presets(settings, section, file.parent) for section in _SECTIONS}
        settings["presets"] = _named_presets(settings, file.parent)
    if parent := settings.pop("extends", None):
        inherited = _read(_locate(str(parent), file.parent), (*extended_by, file)).model_dump()
        settings = _overlay(inherited, settings)
    with blaming(f"Task file {file}"):
        return Task.model_validate(settings, context=file.parent)


def _presets(settings: dict[str, Any], section: str, folder: Path) -> Presets:
    presets = _AS_PRESETS.validate_python(settings.get(section, {}))
    _require_installed(presets, _SECTIONS[section], section)
    return _with_paths_placed(presets, folder)


def _named_presets(settings: dict[str, Any], folder: Path) -> dict[str, Presets]:
    """The tables [presets.ATTACK.NAME], which `ATTACK:preset=NAME` chooses."""
    named = _AS_NAMED_PRESETS.validate_python(settings.get("presets", {}))
    _require_installed(named, "attack", "presets")
    return {attack: _with_paths_placed(presets, folder) for attack, presets in named.items()}


def _require_installed(names: Iterable[str], kind: points.Kind, section: str) -> None:
    for name in names:
        if name not in (installed := points.installed(kind)):
            raise unknown(f"plugin under [{section}]", name, installed)


def _with_paths_placed(presets: Presets, folder: Path) -> Presets:
    """Puts each `./path` or `../path` beside the task file."""
    for preset in presets.values():
        for key, value in preset.items():
            if isinstance(value, str) and value.startswith(("./", "../", f"{WEIGHTS}/")):
                preset[key] = str(placed(Path(value), folder))
    return presets


def _overlay(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    # The parent's artifacts are still found, but `bench train` never writes among them.
    folders = [*filter(None, [inherited.pop("artifacts")]), *inherited["inherited_artifacts"]]
    merged = inherited | own | {"inherited_artifacts": folders}
    if isinstance(victims := own.get("victims"), dict):
        # The file's own come first, which makes its first victim the default.
        merged["victims"] = victims | {
            k: v for k, v in inherited["victims"].items() if k not in victims
        }
    if isinstance(obtain := own.get("obtain"), dict):
        merged["obtain"] = inherited["obtain"] | obtain
    merged["presets"] = inherited["presets"] | {
        attack: _merged(inherited["presets"].get(attack, {}), named)
        for attack, named in own["presets"].items()
    }
    return merged | {section: _merged(inherited[section], own[section]) for section in _SECTIONS}


def _merged(under: Presets, over: Presets) -> Presets:
    return under | {name: under.get(name, {}) | preset for name, preset in over.items()}

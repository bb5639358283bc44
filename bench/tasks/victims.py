"""`--victim`: one of the task's, or a classifier that is named in full."""

from pathlib import Path
from typing import Any

from ..errors import BenchError, blaming, unknown
from ..registry.file import FILE_AND_NAME
from ..registry.spec import Spec
from .models import ClassifierSpec
from .schema import Task

_LIBRARIES = {"timm": "timm", "torchvision": "torchvision", "open_clip": "hub"}
_LISTS = ("mean", "std", "outputs")
_SETTINGS = ("weights", "head", "size", "resize", "zero_shot", "revision", *_LISTS)


def names_a_victim(task: Task, text: str) -> bool:
    in_full = text.partition(":")[0] in _LIBRARIES or FILE_AND_NAME.match(text)
    return text in task.victims or bool(in_full)


def named_victim(task: Task, text: str, folder: Path | None = None) -> ClassifierSpec:
    if text in task.victims:
        return task.victims[text]
    library, _, rest = text.partition(":")
    if library in _LIBRARIES:
        spec, source = Spec.parse(rest), _LIBRARIES[library]
    elif FILE_AND_NAME.match(text):
        spec, source = Spec.parse(text), "factory"
    else:
        raise BenchError(
            f"{unknown('victim', text, task.victims)} Or write timm:NAME, torchvision:NAME, "
            "open_clip:HUB_ID or file.py:function, or join several with +."
        )
    spec.allow_only(_SETTINGS)
    settings: dict[str, Any] = {source: spec.name}
    if library == "open_clip":
        settings["zero_shot"] = "a photo of a {}"
    elif source != "factory" and not spec.params.keys() & {"weights", "head"}:
        settings["outputs"] = task.imagenet_outputs
    for name, value in spec.params.items():
        settings[name] = value.strip("[]").split(",") if name in _LISTS else value
    with blaming(f"The victim {text}"):
        victim = ClassifierSpec.model_validate(settings, context=folder)
    task.keep_from_judges(victim)
    return victim

"""What stands for a model in keys: its settings, with its files' hashes or its hub commit."""

from pathlib import Path
from typing import Any

from .. import compute
from ..errors import MissingFileError
from ..hub.files import download
from ..keys import key_of
from ..plugins.outside import code_of
from ..registry import points
from ..store.store import Store, identify
from ..tasks.files import files_of
from ..tasks.models import ClassifierSpec, JudgeSpec, ModelSpec, Pretrained
from ..tasks.schema import Task

FITTED_JUDGE_VERSION = 1
"""Raise it when bench/models/judge.py starts to give other verdicts from the same head."""


def identity_of(model: ModelSpec | Path | None, task: Task, store: Store) -> Any:
    try:
        if isinstance(model, ModelSpec):
            model = model.model_copy(update=_pins(model, store))
        identity = identify(model, store)
        if isinstance(model, JudgeSpec) and model.denoise:
            identity["denoiser"] = identity_of(task.generator, task, store)
        # The first version is left out, as it was from the keys of stored results.
        if isinstance(model, JudgeSpec) and model.head and FITTED_JUDGE_VERSION > 1:
            identity["version"] = FITTED_JUDGE_VERSION
        return identity
    except MissingFileError as error:
        raise MissingFileError(error.path, task.cure_for(error.path)) from None


def _pins(model: ModelSpec, store: Store) -> dict[str, str]:
    """For each setting whose meaning may change over time, what it means now."""
    if factory := getattr(model, "factory", None):
        point, built = points.of_factory(factory), None
        code = code_of(point, store)
        if not getattr(model, "weights", None):
            # Only the built network shows which weights such a factory reads.
            built = compute.load.live.weight_digests(compute.load.factory.from_factory(factory))
        return {"factory": key_of(point.value, code, built)}
    if isinstance(model, ClassifierSpec) and (name := model.torchvision):
        if "." not in name:
            name += f".{compute.load.files.torchvision_weights(name).name}"
        # Results under the bare name are of these networks without their input transform.
        transformed = model.weights and name.startswith(("inception_v3.", "googlenet."))
        return {"torchvision": f"{name}, transformed" if transformed else name}
    if isinstance(model, Pretrained) and not model.revision:
        untagged = model.untagged_timm_name
        if repository := compute.load.files.repository_of(model) if untagged else model.repository:
            # The hub's cache names each snapshot's folder after its commit.
            return {"revision": download(repository, None, files_of(model)[:1]).name}
    return {}

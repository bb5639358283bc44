"""Builds a classifier's network, and finds the preprocessing that it was trained with."""

import json
import os
import pickle
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import timm
import torch
from torch.nn.functional import adaptive_avg_pool2d
from torchvision.models import get_model

from ..errors import BenchError, unknown
from ..tasks.models import ClassifierSpec
from .factory import from_factory
from .files import fetch, torchvision_weights
from .weights import Tensors, load_state, named_as, read_state

_INCEPTIONS = ("inception_v3", "googlenet")
# Their side heads, which only training uses.
_AUXILIARY_HEADS = ("AuxLogits.", "aux1.", "aux2.")


@dataclass(frozen=True)
class Preprocessing:
    size: int | None = None
    """The side that the network takes. None leaves images as they are."""
    scaled: int | None = None
    """The side that an image is scaled to first, if its centre is then cropped."""
    mode: str = "bicubic"
    mean: tuple[float, ...] = (0, 0, 0)
    std: tuple[float, ...] = (1, 1, 1)

    @classmethod
    def of_timm(cls, network: Any) -> "Preprocessing":
        settings = timm.data.resolve_model_data_config(network)
        size = settings["input_size"][-1]
        scaled = int(size / settings["crop_pct"])
        return cls(size, scaled, settings["interpolation"], settings["mean"], settings["std"])


def load_backbone(spec: ClassifierSpec) -> tuple[Any, Preprocessing]:
    if spec.factory:
        return _as_set(spec, from_factory(spec.factory, spec.weights), Preprocessing())
    if spec.weights:
        state, outputs = _fitted(spec, read_state(spec.weights))
        network, preprocessing = untrained_backbone(spec, outputs)
        load_state(network, state, spec.weights)
        return network, preprocessing
    if spec.torchvision:
        fetch(spec)
        return _as_set(spec, *_pretrained_torchvision(spec.torchvision))
    network = _from_timm(spec, _timm_folder(spec), pretrained=True)
    return _as_set(spec, network, Preprocessing.of_timm(network))


def untrained_backbone(spec: ClassifierSpec, outputs: int) -> tuple[Any, Preprocessing]:
    if spec.torchvision:
        architecture = spec.torchvision.partition(".")[0]
        preprocessing = _torchvision_preprocessing(spec.torchvision)
        options = {}
        if architecture in _INCEPTIONS:
            # torchvision's weights, and all that are tuned from them, need the network to turn
            # ImageNet's normalisation into their own. Another mean or std takes its place.
            usual = tuple(preprocessing.mean), tuple(preprocessing.std)
            transform = (spec.mean or usual[0], spec.std or usual[1]) == usual
            options = {"transform_input": transform, "aux_logits": False, "init_weights": False}
        return _as_set(spec, get_model(architecture, num_classes=outputs, **options), preprocessing)
    if spec.timm and not timm.is_model(spec.timm):
        raise unknown("timm model", spec.timm, timm.list_models())
    network = _from_timm(spec, spec.timm or _timm_folder(spec), num_classes=outputs)
    return _as_set(spec, network, Preprocessing.of_timm(network))


def _timm_folder(spec: ClassifierSpec) -> str:
    """The name by which timm loads the model's folder."""
    folder = fetch(spec)
    assert folder is not None
    config = json.loads((folder / "config.json").read_bytes())
    if "model_type" in config and "architecture" not in config:
        raise BenchError(
            f"{spec.source} is a transformers model, and not a timm one. Name a `factory` that "
            "loads it, and that resizes and normalises its images."
        )
    return f"local-dir:{folder}"


def _from_timm(spec: ClassifierSpec, name: str, **options: object) -> Any:
    try:
        return timm.create_model(name, **options)
    except (RuntimeError, KeyError, TypeError) as error:
        cause = f"its config.json lacks {error}" if isinstance(error, KeyError) else error
        raise BenchError(f"timm cannot build {spec.source}: {cause!s:.300}") from error


def _fitted(spec: ClassifierSpec, state: Tensors) -> tuple[Tensors, int]:
    """The state under the network's names, and its outputs: the size of what grows with them."""
    with torch.device("meta"):
        small, large = (untrained_backbone(spec, outputs)[0] for outputs in (2, 3))
    one, two, state = small.state_dict(), large.state_dict(), named_as(small, state)
    state = {n: t for n, t in state.items() if n in one or not n.startswith(_AUXILIARY_HEADS)}
    growing = (name for name in one if one[name].shape != two[name].shape and name in state)
    return state, next((len(state[name]) for name in growing), 2)


def _pretrained_torchvision(name: str) -> tuple[Any, Preprocessing]:
    # torchvision would unpickle anything, and has no argument to stop it.
    with patch.dict(os.environ, TORCH_FORCE_WEIGHTS_ONLY_LOAD="1"):
        try:
            network = get_model(name.partition(".")[0], weights=torchvision_weights(name))
        except (pickle.UnpicklingError, RuntimeError) as error:
            raise BenchError(f"Cannot load torchvision's {name} as tensors only.") from error
    return network, _torchvision_preprocessing(name)


def _torchvision_preprocessing(name: str) -> Preprocessing:
    own = torchvision_weights(name).transforms()
    return Preprocessing(
        own.crop_size[0], own.resize_size[0], own.interpolation.value, own.mean, own.std
    )


def _as_set(spec: ClassifierSpec, network: Any, own: Preprocessing) -> tuple[Any, Preprocessing]:
    """With the task file's settings in place of the network's own."""
    if spec.resize is False:
        own = replace(own, size=None)
        if isinstance(network, timm.models.VGG):
            # torchvision pools a larger image's last map to 7×7, and timm would slide over it.
            network.pre_logits.register_forward_pre_hook(lambda _, x: adaptive_avg_pool2d(x[0], 7))
    if spec.size:
        own = replace(own, size=spec.size, scaled=None, mode="bicubic")
        if hasattr(network, "set_input_size") and not spec.factory:
            network.set_input_size((spec.size, spec.size))
    return network, replace(own, mean=spec.mean or own.mean, std=spec.std or own.std)

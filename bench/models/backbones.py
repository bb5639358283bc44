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
from .weights import load_state, read_state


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
        state = read_state(spec.weights)
        network, preprocessing = untrained_backbone(spec, _outputs_of(spec, state))
        load_state(network, state, spec.weights)
        return network, preprocessing
    source = fetch(spec)
    if spec.torchvision:
        return _as_set(spec, *_pretrained_torchvision(spec.torchvision))
    network = timm.create_model(f"local-dir:{source}", pretrained=True)
    return _as_set(spec, network, Preprocessing.of_timm(network))


def untrained_backbone(spec: ClassifierSpec, outputs: int) -> tuple[Any, Preprocessing]:
    if spec.torchvision:
        architecture = spec.torchvision.partition(".")[0]
        preprocessing = _torchvision_preprocessing(spec.torchvision)
        return _as_set(spec, get_model(architecture, num_classes=outputs), preprocessing)
    if spec.timm and not timm.is_model(spec.timm):
        raise unknown("timm model", spec.timm, timm.list_models())
    try:
        network = timm.create_model(spec.timm or f"local-dir:{fetch(spec)}", num_classes=outputs)
    except (RuntimeError, KeyError, json.JSONDecodeError) as error:
        raise BenchError(f"timm cannot build {spec.source}: {error}") from error
    return _as_set(spec, network, Preprocessing.of_timm(network))


def _outputs_of(spec: ClassifierSpec, state: dict[str, Any]) -> int:
    """How many outputs the saved network has: the size of whatever grows with them."""
    with torch.device("meta"):
        one, two = (untrained_backbone(spec, outputs)[0].state_dict() for outputs in (2, 3))
    growing = (name for name in one if one[name].shape != two[name].shape and name in state)
    return next((len(state[name]) for name in growing), 2)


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

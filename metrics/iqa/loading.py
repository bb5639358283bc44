"""Builds a pyiqa network with all of its trained weights, or not at all."""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from bench import BenchError

# Their checkpoints hold the whole network, so the ImageNet backbone need not be downloaded first.
_WHOLE = ("nima", "topiq_nr", "topiq_iaa", "tres")


def configurations() -> dict[str, dict[str, Any]]:
    if find_spec("pyiqa") is None:
        raise BenchError(
            "This metric needs pyiqa, which adds about 1 GB and is licensed for non-commercial use "
            'only. In a clone of uae-bench, run: pip install ".[iqa]"'
        )
    from pyiqa.default_model_configs import DEFAULT_CONFIGS

    return dict(DEFAULT_CONFIGS)


def build(name: str, folder: Path | None, device: torch.device, seed: int) -> Any:
    """The bare network. pyiqa's wrapper would switch TF32 on."""
    import pyiqa

    torch.default_generator.manual_seed(seed)
    try:
        with _weights_from(folder), _without_backbones() if name in _WHOLE else ExitStack():
            return pyiqa.create_metric(name, device=device).net
    except pickle.UnpicklingError as error:
        raise BenchError(
            f"The weights of {name} hold more than tensors, so they are not loaded."
        ) from error
    except (RuntimeError, KeyError, ValueError, OSError, EOFError, ImportError) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise BenchError(f"Cannot load {name} ({cause}). Fetch its weights again.") from error


@contextmanager
def _weights_from(folder: Path | None) -> Iterator[None]:
    """Points pyiqa at a folder and keeps it from unpickling code. It has a setting for neither."""
    download, load = torch.hub.download_url_to_file, torch.load

    def download_or_explain(url: str, file: str, *args: Any, **kwargs: Any) -> None:
        if folder:
            raise BenchError(f"{file} is missing. Fetch it from {url}.")
        try:
            download(url, file, *args, **kwargs)
        except OSError as error:
            raise BenchError(f"Cannot download {url} ({error}). Fetch it to {file}.") from error

    replacements: dict[str, object] = {
        "torch.load": lambda *args, **kwargs: load(*args, **kwargs | {"weights_only": True}),
        "torch.hub.download_url_to_file": download_or_explain,
        "pyiqa.utils.download_util.download_url_to_file": download_or_explain,
    }
    if folder:
        replacements["torch.hub.get_dir"] = lambda: str(folder)
        replacements["pyiqa.utils.download_util.DEFAULT_CACHE_DIR"] = str(folder)
    with _patched(replacements):
        yield


@contextmanager
def _without_backbones() -> Iterator[None]:
    import timm
    from pyiqa.archs.topiq_swin import create_swin
    from torchvision.models import resnet50

    def untrained(create: Any) -> Any:
        return lambda *args, **kwargs: create(*args, **kwargs | {"pretrained": False})

    replacements = {
        "timm.create_model": untrained(timm.create_model),
        "pyiqa.archs.topiq_arch.create_swin": untrained(create_swin),
        "torchvision.models.resnet50": lambda **_: resnet50(),
    }
    with _patched(replacements):
        yield


@contextmanager
def _patched(replacements: dict[str, Any]) -> Iterator[None]:
    with ExitStack() as patches:
        for target, replacement in replacements.items():
            patches.enter_context(patch(target, replacement))
        yield

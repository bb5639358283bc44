"""Gets a model's files onto this machine."""

from pathlib import Path
from typing import Any

import timm
import torch
from torchvision import models

from ..errors import BenchError, unknown
from ..hub.files import checked_folder, download
from ..keys import file_digest
from ..tasks.files import files_of
from ..tasks.models import ClassifierSpec, Pretrained


def repository_of(model: Pretrained) -> str | None:
    """The hub repository that a model is loaded from. timm knows it for a name without a tag."""
    if not (name := model.untagged_timm_name):
        return model.repository
    if name not in timm.list_models():
        raise unknown("timm model", name, timm.list_models())
    if not (repository := timm.get_pretrained_cfg(name).hf_hub_id):
        raise BenchError(f"timm has no pretrained {name}. Give it `weights`.")
    return str(repository)


def fetch(model: Pretrained, offline: bool = False) -> Path | None:
    """The model's folder, or its torchvision weights, downloaded first if need be."""
    if repository := repository_of(model):
        return download(repository, model.revision, files_of(model), offline=offline)
    if model.folder:
        return checked_folder(model.folder, files_of(model))
    if isinstance(model, ClassifierSpec) and model.torchvision and not model.weights:
        return _fetch_torchvision(model.torchvision, offline)
    return None


def download_url(url: str, file: Path, sha256_prefix: str | None = None) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(file), sha256_prefix)
    except (OSError, RuntimeError) as error:
        raise BenchError(f"Cannot download {url} ({error}). Fetch it to {file}.") from error


def torchvision_weights(name: str) -> Any:
    """`resnet50.IMAGENET1K_V1`, or without the tag torchvision's default."""
    architecture, _, tag = name.partition(".")
    if architecture not in models.list_models(models):
        raise unknown("torchvision model", architecture, models.list_models(models))
    tags = models.get_model_weights(architecture).__members__
    if (tag.upper() or "DEFAULT") not in tags:
        raise unknown(f"weights of {architecture}", tag, tags)
    return tags[tag.upper() or "DEFAULT"]


def _fetch_torchvision(name: str, offline: bool) -> Path:
    url: str = torchvision_weights(name).url
    file = Path(torch.hub.get_dir()) / "checkpoints" / url.rpartition("/")[2]
    # torchvision names each file after the start of its hash.
    prefix = file.stem.rpartition("-")[2]
    if not (file.exists() or offline):
        download_url(url, file, prefix)
    if not file_digest(file).startswith(prefix):
        raise BenchError(f"{file} is damaged. Remove it, or fetch it again from {url}.")
    return file

"""Getting a model's files onto this machine. It imports no torch, unless a name needs it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import BenchError, first_line, unknown
from ..keys import file_digest
from ..tasks.models import ClassifierSpec, GeneratorSpec, Pretrained

Files = Sequence[str | tuple[str, ...]]
"""Paths within a repository or folder. Of a tuple, any one will do."""

CLIP_FILES = ("open_clip_config.json", "open_clip_model.safetensors")


def _diffusers(*folders: str) -> Files:
    weights = ("diffusion_pytorch_model.safetensors", "diffusion_pytorch_model.bin")
    return [
        tuple(folder + "config.json" for folder in folders),
        tuple(folder + name for folder in folders for name in weights),
    ]


_LATENT: Files = ["scheduler/scheduler_config.json", *_diffusers("vae/")]
_GENERATORS: dict[str | None, Files] = {
    None: [("scheduler_config.json", "scheduler/scheduler_config.json"), *_diffusers("", "unet/")],
    "dit": [*_LATENT, *_diffusers("transformer/")],
    "stable-diffusion": [
        *_LATENT,
        *_diffusers("unet/"),
        *("text_encoder/config.json", "text_encoder/model.safetensors"),
        "tokenizer/tokenizer_config.json",
        ("tokenizer/tokenizer.json", "tokenizer/vocab.json"),
        ("tokenizer/tokenizer.json", "tokenizer/merges.txt"),
    ],
}


def repository_of(model: Pretrained) -> str | None:
    """The hub repository that a model is loaded from."""
    if not isinstance(model, ClassifierSpec) or not model.timm or model.weights:
        return model.hub
    if "." in model.timm:
        return f"timm/{model.timm}"
    import timm

    if model.timm not in timm.list_models():
        raise unknown("timm model", model.timm, timm.list_models())
    if not (repository := timm.get_pretrained_cfg(model.timm).hf_hub_id):
        raise BenchError(f"timm has no pretrained {model.timm}. Give it `weights`.")
    return str(repository)


def current_revision(model: Pretrained) -> str:
    # The hub's cache names each snapshot's folder after its commit.
    return download(str(repository_of(model)), None, _files_of(model), first_only=True).name


def fetch(model: Pretrained, offline: bool = False) -> Path | None:
    """The model's folder, or its torchvision weights, downloaded first if need be."""
    if repository := repository_of(model):
        return download(repository, model.revision, _files_of(model), offline=offline)
    if model.folder:
        return checked_folder(model.folder, _files_of(model))
    if isinstance(model, ClassifierSpec) and model.torchvision and not model.weights:
        return _fetch_torchvision(model.torchvision, offline)
    return None


def checked_folder(folder: Path, files: Files) -> Path:
    choices = map(_as_choices, files)
    if missing := [names[0] for names in choices if not any((folder / n).is_file() for n in names)]:
        raise BenchError(f"The model folder {folder} lacks {' and '.join(missing)}.")
    return folder


def download(
    repository: str,
    revision: str | None,
    files: Files,
    first_only: bool = False,
    offline: bool = False,
) -> Path:
    from huggingface_hub import constants

    commit = revision
    for names in map(_as_choices, files[:1] if first_only else files):
        try:
            folder = _first_of(repository, commit, names, offline)
        except Exception as error:  # The hub's errors have no base class in common.
            patterns = " ".join(f"--include {name}" for each in files for name in _as_choices(each))
            raise BenchError(
                f"Cannot download {names[0]} of {repository} ({first_line(error)})\n"
                "On a machine that reaches huggingface.co, run\n"
                f"  hf download {repository} --revision {revision or 'main'} {patterns}\n"
                f"and copy models--{repository.replace('/', '--')} from its Hugging Face cache "
                f"into {constants.HF_HUB_CACHE}."
            ) from error
        commit = folder.name
    return folder


def download_url(url: str, file: Path, sha256_prefix: str | None = None) -> None:
    import torch

    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(file), sha256_prefix)
    except (OSError, RuntimeError) as error:
        raise BenchError(f"Cannot download {url} ({error}). Fetch it to {file}.") from error


def torchvision_weights(name: str) -> Any:
    """`resnet50.IMAGENET1K_V1`, or without the tag torchvision's default."""
    from torchvision import models

    architecture, _, tag = name.partition(".")
    if architecture not in models.list_models(models):
        raise unknown("torchvision model", architecture, models.list_models(models))
    tags = models.get_model_weights(architecture).__members__
    if (tag.upper() or "DEFAULT") not in tags:
        raise unknown(f"weights of {architecture}", tag, tags)
    return tags[tag.upper() or "DEFAULT"]


def _fetch_torchvision(name: str, offline: bool) -> Path:
    import torch

    url: str = torchvision_weights(name).url
    file = Path(torch.hub.get_dir()) / "checkpoints" / url.rpartition("/")[2]
    # torchvision names each file after the start of its hash.
    prefix = file.stem.rpartition("-")[2]
    if not (file.exists() or offline):
        download_url(url, file, prefix)
    if not file_digest(file).startswith(prefix):
        raise BenchError(f"{file} is damaged. Remove it, or fetch it again from {url}.")
    return file


def _files_of(model: Pretrained) -> Files:
    if isinstance(model, GeneratorSpec):
        return _GENERATORS[model.pipeline]
    assert isinstance(model, ClassifierSpec)
    if model.zero_shot:
        return CLIP_FILES
    return ["config.json"] if model.weights else ["config.json", "model.safetensors"]


def _as_choices(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _first_of(repository: str, revision: str | None, names: Sequence[str], offline: bool) -> Path:
    """The snapshot's folder. A cached file is tried first, so that no miss waits on the hub."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = [
        n
        for n in names
        if isinstance(try_to_load_from_cache(repository, n, revision=revision), str)
    ]
    errors = []
    for name in dict.fromkeys([*cached, *names]):
        try:
            file = hf_hub_download(repository, name, revision=revision, local_files_only=offline)
            return Path(file).parents[name.count("/")]
        except Exception as error:
            errors.append(error)
    raise errors[0]

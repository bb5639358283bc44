"""Getting weights onto this machine, and reading and writing them as safetensors."""

import json
from pathlib import Path

import safetensors
import safetensors.torch
from huggingface_hub import hf_hub_download
from huggingface_hub.constants import HF_HUB_CACHE
from torch import Tensor

from ..errors import BenchError
from ..tasks.schema import GeneratorSpec, Pretrained

Tensors = dict[str, Tensor]

_TIMM_FILES = ("config.json", "model.safetensors")
_DIFFUSERS_FILES = ("config.json", "scheduler_config.json", "diffusion_pytorch_model.safetensors")


def fetch(model: Pretrained) -> Path:
    """The folder that holds a model's files, downloaded first if need be."""
    files = _DIFFUSERS_FILES if isinstance(model, GeneratorSpec) else _TIMM_FILES
    if model.folder is None:
        assert model.hub is not None
        return download(model.hub, model.revision, files)
    if missing := [file for file in files if not (model.folder / file).is_file()]:
        raise BenchError(f"The model folder {model.folder} lacks {' and '.join(missing)}.")
    return model.folder


def download(repository: str, revision: str | None, files: tuple[str, ...]) -> Path:
    for file in files:
        try:
            path = hf_hub_download(repository, file, revision=revision)
        except Exception as error:  # The hub's errors have no base class in common.
            cause = str(error).strip().partition("\n")[0]
            raise BenchError(
                f"Cannot download {file} of {repository} ({cause})\n"
                "On a machine that reaches huggingface.co, run\n"
                f"  hf download {repository} {' '.join(files)} --revision {revision or 'main'}\n"
                f"and copy models--{repository.replace('/', '--')} from its Hugging Face cache "
                f"into {HF_HUB_CACHE}."
            ) from error
    return Path(path).parent


def pack(tensors: Tensors, made_by: dict[str, object] | None = None) -> bytes:
    """Serialise tensors, with a note of the command, data and seed that made them."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(on_cpu, {"made_by": json.dumps(made_by)} if made_by else None)


def halved(tensors: Tensors) -> Tensors:
    return {name: t.half() if t.is_floating_point() else t for name, t in tensors.items()}


def unpack(source: Path | bytes) -> Tensors:
    """Tensors on the CPU, with float16 widened to float32."""
    try:
        data = source.read_bytes() if isinstance(source, Path) else source
        tensors = safetensors.torch.load(data)
    except (OSError, safetensors.SafetensorError) as error:
        raise BenchError(f"Cannot read the weights {source!s:.200}: {error}.") from error
    return {name: t.float() if t.is_floating_point() else t for name, t in tensors.items()}

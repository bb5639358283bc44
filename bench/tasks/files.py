"""Which files each kind of pretrained model consists of."""

from ..hub.files import CLIP_FILES, Files
from .models import ClassifierSpec, GeneratorSpec, Pretrained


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


def files_of(model: Pretrained) -> Files:
    if isinstance(model, GeneratorSpec):
        return _GENERATORS[model.pipeline]
    assert isinstance(model, ClassifierSpec)
    if model.zero_shot:
        return CLIP_FILES
    return ["config.json"] if model.weights else ["config.json", "model.safetensors"]

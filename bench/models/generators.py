"""Loads the diffusion model that a task names, and checks that it suits the task."""

import logging
from pathlib import Path
from typing import Any

import torch

from ..errors import BenchError, first_line
from ..tasks.schema import Task
from .device import Hardware
from .diffusion import Diffusion
from .files import fetch
from .latent import LatentModel, class_numbers, class_prompts
from .lead_in import LeadIn
from .meter import Meter
from .openai import load_openai
from .unet import SplitUnet

_SCHEDULES = {"linear": "linear", "cosine": "squaredcos_cap_v2"}


def load_diffusion(
    task: Task, hardware: Hardware, meter: Meter, compiled: bool, guide: torch.nn.Module | None
) -> Diffusion:
    # With pyiqa installed, diffusers imports bitsandbytes, which warns of unused kernels.
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    # Imported here because it takes a second, and scoring does not need it.
    import diffusers

    spec, size = task.generator, task.size
    assert spec is not None
    if (folder := fetch(spec)) is None:
        scheduler = diffusers.DDIMScheduler(
            beta_schedule=_SCHEDULES[spec.noise_schedule or "linear"]
        )
    else:
        scheduler = diffusers.DDIMScheduler.from_pretrained(_part(folder, "scheduler"))
    model: SplitUnet | LatentModel
    if folder and spec.pipeline:
        model, needs = _latent(task, folder, hardware, meter, compiled)
    else:
        unet = _load(diffusers.UNet2DModel, folder, "unet") if folder else load_openai(spec, size)
        model, needs = SplitUnet(_frozen(unet, hardware), meter, compiled), _needs_of(unet, task)
    noisiest = max([spec.t_max, *spec.lead_in_timesteps])
    needs[f"have a timestep {noisiest}"] = noisiest < len(scheduler.alphas_cumprod)
    if unmet := [need for need, met in needs.items() if not met]:
        raise BenchError(f"The generator {spec.source} must {' and '.join(unmet)}.")
    lead_in = None
    if own := spec.lead_in:
        lead_in = LeadIn(spec.lead_in_timesteps, own.down_to, guide, own.guidance)
    return Diffusion(
        model,
        [*scheduler.alphas_cumprod.tolist(), 1.0],
        spec.timesteps,
        clip=spec.clip and not spec.pipeline,
        predicts=scheduler.config.prediction_type,
        conditional=spec.takes_classes,
        narrow_range=hardware.dtype == torch.float16,
        lead_in=lead_in,
    )


def _needs_of(unet: Any, task: Task) -> dict[str, bool]:
    assert task.generator is not None
    config, size, classes = unet.config, task.size, len(task.classes)
    needs = {
        f"make {size}×{size} images": config.sample_size in (size, [size, size]),
        "take RGB": config.in_channels == 3,
        "have discrete timesteps": config.time_embedding_type != "fourier",
    }
    if task.generator.conditional:
        # One more may stand for no class.
        fits = config.num_class_embeds in (classes, classes + 1) and not config.class_embed_type
        return needs | {f"embed the task's {classes} classes": fits}
    return needs | {"be unconditional, or have `conditional = true`": unet.class_embedding is None}


def _latent(
    task: Task, folder: Path, hardware: Hardware, meter: Meter, compiled: bool
) -> tuple[LatentModel, dict[str, bool]]:
    import diffusers

    spec, classes = task.generator, task.classes
    assert spec is not None
    needs = {}
    if spec.pipeline == "dit":
        network = _load(diffusers.DiTTransformer2DModel, folder, "transformer")
        conditions, guidance = class_numbers(network), 4.0
        embedded = network.config.num_embeds_ada_norm
        needs[f"embed the task's {len(classes)} classes"] = embedded == len(classes)
    else:
        network, guidance = _load(diffusers.UNet2DConditionModel, folder, "unet"), 7.5
        prompt = spec.prompt or "a photo of a {}"
        conditions = class_prompts(folder, prompt, classes, hardware.dtype)
    # These decoders overflow in float16.
    vae = _frozen(_load(diffusers.AutoencoderKL, folder, "vae"), hardware.with_wide_range())
    side = network.config.sample_size * 2 ** (len(vae.config.block_out_channels) - 1)
    needs[f"make {task.size}×{task.size} images"] = side == task.size
    model = LatentModel(
        _frozen(network, hardware), vae, conditions, spec.guidance or guidance, meter, compiled
    )
    return model, needs


def _part(folder: Path, name: str) -> Path:
    """A pipeline has a subfolder for each of its parts, and a lone model has none."""
    return folder / name if any(folder.glob(f"{name}/*config.json")) else folder


def _load(kind: Any, folder: Path, name: str) -> Any:
    folder = _part(folder, name)
    try:
        # diffusers reads a .bin file as tensors only.
        network, report = kind.from_pretrained(
            folder,
            use_safetensors=any(folder.glob("*.safetensors")),
            low_cpu_mem_usage=False,
            output_loading_info=True,
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise BenchError(
            f"Cannot load {folder} as a {kind.__name__}: {first_line(error)}"
        ) from error
    if missing := report["missing_keys"]:
        raise BenchError(f"{folder} is not a whole {kind.__name__}: it lacks {min(missing)}.")
    return network


def _frozen(network: Any, hardware: Hardware) -> Any:
    # Module.to, because diffusers' own warns about every change of dtype.
    torch.nn.Module.to(network, hardware.device, hardware.dtype)
    return network.to(memory_format=torch.channels_last).eval().requires_grad_(False)

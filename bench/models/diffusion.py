"""A pixel-space diffusion model and its sampling steps, shared by cases, attacks and defenses.

Samples lie in [-1, 1]. The notation is DDIM's: ᾱ is the cumulative alpha, ε the predicted noise
and P the clean image that ε implies.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import torch
from torch import Tensor

from ..errors import BenchError
from ..tasks.schema import GeneratorSpec
from .meter import Meter
from .weights import fetch

FINISHED = -1
"""The timestep after the last, where ᾱ is 1."""


@dataclass(frozen=True)
class Features:
    """The UNet stopped part-way. Layer 0 is its bottleneck, and layer k follows k up blocks."""

    layer: int
    h: Tensor
    time: Tensor
    skips: tuple[Tensor, ...]

    def __getitem__(self, rows: list[int]) -> "Features":
        return Features(
            self.layer, self.h[rows], self.time[rows], tuple(s[rows] for s in self.skips)
        )


class Diffusion:
    def __init__(
        self, unet: Any, alphas: Sequence[float], timesteps: list[int], clip: bool, meter: Meter
    ) -> None:
        self.unet = unet
        self.alphas = [*alphas, 1.0]  # Index FINISHED is the last.
        self.timesteps = timesteps
        self.clip = clip
        self._following = dict(zip(timesteps, [*timesteps[1:], FINISHED], strict=True))
        self._meter = meter

    def after(self, t: int) -> int:
        return self._following[t]

    def respaced(self, timesteps: list[int]) -> "Diffusion":
        """The same model on another grid."""
        return Diffusion(self.unet, self.alphas[:-1], timesteps, self.clip, self._meter)

    def noise(self, x: Tensor, t: int) -> Tensor:
        """ε(x_t, t)."""
        return self.decode(self.encode(x, t))

    def predict(self, x: Tensor, noise: Tensor, t: int) -> Tensor:
        """P_t = (x_t − √(1 − ᾱ) ε) / √ᾱ."""
        predicted = (x - sqrt(1 - self.alphas[t]) * noise) / sqrt(self.alphas[t])
        return predicted.clamp(-1, 1) if self.clip else predicted

    def beta(self, t: int) -> float:
        """The variance that the forward process adds over the step from t."""
        return 1 - self.alphas[t] / self.alphas[self.after(t)]

    def sigma(self, t: int) -> float:
        """The standard deviation of the DDPM step from t."""
        return sqrt((1 - self.alphas[self.after(t)]) / (1 - self.alphas[t]) * self.beta(t))

    def step(self, predicted: Tensor, noise: Tensor, t: int, z: Tensor | None = None) -> Tensor:
        """√ᾱ′ P + √(1 − ᾱ′ − σ²) ε + σ z: DDPM given fresh noise z, and DDIM without it."""
        then = self.alphas[self.after(t)]
        if z is None:
            return sqrt(then) * predicted + sqrt(1 - then) * noise
        sigma = self.sigma(t)
        return sqrt(then) * predicted + sqrt(1 - then - sigma**2) * noise + sigma * z

    def denoise(self, x: Tensor, t: int, z: Tensor | None = None) -> Tensor:
        """One unguided step."""
        noise = self.noise(x, t)
        return self.step(self.predict(x, noise, t), noise, t, z)

    def sample(self, x: Tensor, down_to: int = FINISHED) -> Tensor:
        """DDIM from starting noise, over the timesteps above `down_to`."""
        for t in self.timesteps:
            if t > down_to:
                x = self.denoise(x, t)
        return x

    def diffuse(self, clean: Tensor, t: int, z: Tensor) -> Tensor:
        """A draw from the forward process q(x_t | x_0)."""
        return sqrt(self.alphas[t]) * clean + sqrt(1 - self.alphas[t]) * z

    def encode(self, x: Tensor, t: int, layer: int = 0) -> Features:
        """Run the UNet as far as a layer. One encoding serves any number of decodings."""
        unet = self.unet
        if layer > len(unet.up_blocks):
            raise BenchError(
                f"layer={layer} is too deep: this UNet has 0 to {len(unet.up_blocks)}."
            )

        def network(x: Tensor) -> Features:
            timestep = unet.time_proj(torch.full((len(x),), t, device=x.device))
            time = unet.time_embedding(timestep.to(unet.dtype))
            h = unet.conv_in(x.to(unet.dtype, memory_format=torch.channels_last))
            skips = (h,)
            for block in unet.down_blocks:
                h, outputs = block(hidden_states=h, temb=time)
                skips += outputs
            h, skips_left = _ascend(unet.up_blocks[:layer], unet.mid_block(h, time), time, skips)
            return Features(layer, h, time, skips_left)

        return self._meter.run(("encode", layer), network, x)

    def decode(self, features: Features, shift: Tensor | None = None) -> Tensor:
        """ε(x_t | Δh): the rest of the UNet, from h + Δh."""
        unet = self.unet

        def network(h: Tensor, time: Tensor, *skips: Tensor) -> Tensor:
            h, _ = _ascend(unet.up_blocks[features.layer :], h, time, skips)
            output: Tensor = unet.conv_out(unet.conv_act(unet.conv_norm_out(h)))
            return output[:, :3].float()

        h = features.h if shift is None else features.h + shift.to(features.h.dtype)
        name = ("decode", features.layer)
        return self._meter.run(name, network, h, features.time, *features.skips)


def _ascend(
    blocks: Any, h: Tensor, time: Tensor, skips: tuple[Tensor, ...]
) -> tuple[Tensor, tuple[Tensor, ...]]:
    for block in blocks:
        used = len(block.resnets)
        h, skips = block(h, skips[-used:], time), skips[:-used]
    return h, skips


def to_image(sample: Tensor) -> Tensor:
    return ((sample + 1) / 2).clamp(0, 1)


def to_sample(image: Tensor) -> Tensor:
    return image * 2 - 1


def load_diffusion(
    spec: GeneratorSpec, size: int, device: torch.device, dtype: torch.dtype, meter: Meter
) -> Diffusion:
    # With pyiqa installed, diffusers imports bitsandbytes, which warns of unused kernels.
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    # Imported here because it takes a second, and scoring does not need it.
    from diffusers import DDIMScheduler, UNet2DModel

    folder = fetch(spec)
    unet = UNet2DModel.from_pretrained(folder, use_safetensors=True, low_cpu_mem_usage=False)
    scheduler = DDIMScheduler.from_pretrained(folder)
    requirements = {
        f"make {size}×{size} images": unet.config.sample_size in (size, [size, size]),
        "be unconditional": unet.class_embedding is None,
        "predict noise": scheduler.config.prediction_type == "epsilon",
        "take uncentred RGB": unet.config.in_channels == 3 and not unet.config.center_input_sample,
        "have positional time embeddings": unet.config.time_embedding_type == "positional",
        f"have a timestep {spec.t_max}": spec.t_max < len(scheduler.alphas_cumprod),
    }
    if unmet := [requirement for requirement, met in requirements.items() if not met]:
        raise BenchError(f"The generator {spec.hub or folder} must {' and '.join(unmet)}.")
    # Module.to, because diffusers' own warns about every change of dtype.
    torch.nn.Module.to(unet, device, dtype)
    unet.to(memory_format=torch.channels_last).eval().requires_grad_(False)
    return Diffusion(unet, scheduler.alphas_cumprod.tolist(), spec.timesteps, spec.clip, meter)

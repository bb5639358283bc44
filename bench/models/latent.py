"""DiT and Stable Diffusion: a guided denoiser of latents, and the decoder that shows them."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..errors import BenchError
from ..tasks.classes import plain_name
from .meter import Meter


class LatentModel:
    def __init__(
        self,
        network: Any,
        vae: Any,
        conditions: Callable[[Tensor], Tensor],
        guidance: float,
        meter: Meter,
        compiled: bool,
    ) -> None:
        """`conditions` turns classes into what the network is told. Class -1 is no class."""
        self.network, self.vae = network, vae
        self.shape = (network.config.in_channels, *[network.config.sample_size] * 2)
        self._conditions, self._guidance, self._meter = conditions, guidance, meter
        self._compiled = compiled

    def __call__(self, x: Tensor, t: int, classes: Tensor | None) -> Tensor:
        assert classes is not None
        if self._guidance > 1:
            x, classes = torch.cat([x, x]), torch.cat([classes, torch.full_like(classes, -1)])
        timesteps = torch.full((len(x),), t, device=x.device)
        output = self._meter.run(
            self._denoise, x, timesteps, self._conditions(classes), compiled=self._compiled
        )
        if self._guidance == 1:
            return output
        told, untold = output.chunk(2)
        return untold + self._guidance * (told - untold)

    def decoded(self, latents: Tensor) -> Tensor:
        return self._meter.run(self._decode, latents)

    def encoded(self, samples: Tensor) -> Tensor:
        return self._meter.run(self._encode, samples)

    def _encode(self, samples: Tensor) -> Tensor:
        latents: Tensor = self.vae.encode(samples.to(self.vae.dtype)).latent_dist.mode().float()
        return latents * float(self.vae.config.scaling_factor)

    def _denoise(self, x: Tensor, timesteps: Tensor, conditions: Tensor) -> Tensor:
        # Both networks take the timestep and then the condition.
        output: Tensor = self.network(x.to(self.network.dtype), timesteps, conditions).sample
        return output[:, : x.shape[1]].float()

    def _decode(self, latents: Tensor) -> Tensor:
        scaled = latents.to(self.vae.dtype) / self.vae.config.scaling_factor
        decoded: Tensor = self.vae.decode(scaled).sample.float()
        return decoded


def class_numbers(network: Any) -> Callable[[Tensor], Tensor]:
    """DiT's embedding for no class follows those of the classes."""
    return lambda classes: classes % (network.config.num_embeds_ada_norm + 1)


def class_prompts(
    folder: Path, template: str, classes: Sequence[str], dtype: torch.dtype
) -> Callable[[Tensor], Tensor]:
    if find_spec("transformers") is None:
        raise BenchError("Stable Diffusion needs transformers. Run `pip install transformers`.")
    from transformers import CLIPTextModel, CLIPTokenizer

    tokenizer = CLIPTokenizer.from_pretrained(folder / "tokenizer")
    encoder = CLIPTextModel.from_pretrained(folder / "text_encoder", use_safetensors=True)

    @cache
    def embedded(index: int, device: torch.device) -> Tensor:
        text = "" if index < 0 else template.replace("{}", plain_name(classes[index]))
        tokens = tokenizer(text, padding="max_length", truncation=True, return_tensors="pt")
        with torch.no_grad():
            embedding: Tensor = encoder(tokens.input_ids)[0].to(device, dtype)
        return embedding

    return lambda indices: torch.cat([embedded(i, indices.device) for i in indices.tolist()])

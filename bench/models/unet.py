"""A diffusers UNet2DModel that can be stopped part-way, so that its features can be shifted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..errors import BenchError
from .meter import Meter


@dataclass(frozen=True)
class Features:
    """The UNet stopped part-way. Layer 0 is its bottleneck, and layer k follows k up blocks."""

    layer: int
    t: int
    x: Tensor
    h: Tensor
    time: Tensor
    skips: tuple[Tensor, ...]

    def __getitem__(self, rows: list[int]) -> "Features":
        return self._holding([tensor[rows] for tensor in self._tensors])

    @staticmethod
    def joined(parts: Sequence["Features"]) -> "Features":
        columns = zip(*(part._tensors for part in parts), strict=True)
        return parts[0]._holding(list(map(torch.cat, columns)))

    @property
    def _tensors(self) -> tuple[Tensor, ...]:
        return (self.x, self.h, self.time, *self.skips)

    def _holding(self, tensors: list[Tensor]) -> "Features":
        x, h, time, *skips = tensors
        return replace(self, x=x, h=h, time=time, skips=tuple(skips))


class SplitUnet:
    def __init__(self, unet: Any, meter: Meter, compiled: bool) -> None:
        self.unet = unet
        self._run = partial(meter.run, compiled=compiled)

    def __call__(self, x: Tensor, t: int, classes: Tensor | None) -> Tensor:
        return self.decode(self.encode(x, t, classes, 0), None)

    def encode(self, x: Tensor, t: int, classes: Tensor | None, layer: int) -> Features:
        if layer > (depth := len(self.unet.up_blocks)):
            raise BenchError(f"layer={layer} is too deep: this UNet has 0 to {depth}.")
        timesteps = torch.full((len(x),), t, device=x.device)
        inputs = (x, timesteps, *([] if classes is None else [classes]))
        h, time, skips = self._run(self._encode, *inputs, settings=(layer,))
        return Features(layer, t, x, h, time, skips)

    def decode(self, features: Features, shift: Tensor | None) -> Tensor:
        h = features.h if shift is None else features.h + shift.to(features.h.dtype)
        inputs = (h, features.time, *features.skips)
        output: Tensor = self._run(self._decode, *inputs, settings=(features.layer,))
        return output

    def _encode(
        self, layer: int, x: Tensor, timesteps: Tensor, classes: Tensor | None = None
    ) -> tuple[Tensor, Tensor, tuple[Tensor, ...]]:
        unet = self.unet
        time = unet.time_embedding(unet.time_proj(timesteps).to(unet.dtype))
        if classes is not None:
            time = time + unet.class_embedding(classes)
        x = 2 * x - 1 if unet.config.center_input_sample else x
        h = unet.conv_in(x.to(unet.dtype, memory_format=torch.channels_last))
        skips: tuple[Tensor, ...] = (h,)
        for block in unet.down_blocks:
            h, outputs = block(hidden_states=h, temb=time)
            skips += outputs
        if unet.mid_block is not None:
            h = unet.mid_block(h, time)
        h, skips = _ascend(list(unet.up_blocks)[:layer], h, time, skips)
        return h, time, skips

    def _decode(self, layer: int, h: Tensor, time: Tensor, *skips: Tensor) -> Tensor:
        unet = self.unet
        h, _ = _ascend(list(unet.up_blocks)[layer:], h, time, skips)
        output: Tensor = unet.conv_out(unet.conv_act(unet.conv_norm_out(h)))
        # Any further channels hold a learned variance, which DDIM has no use for.
        return output[:, :3].float()


def _ascend(
    blocks: Any, h: Tensor, time: Tensor, skips: tuple[Tensor, ...]
) -> tuple[Tensor, tuple[Tensor, ...]]:
    for block in blocks:
        used = len(block.resnets)
        h, skips = block(h, skips[-used:], time), skips[:-used]
    return h, skips

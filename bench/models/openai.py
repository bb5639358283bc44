"""OpenAI's ADM and iDDPM checkpoints as a diffusers UNet2DModel. Shapes give the architecture."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import BenchError
from ..tasks.models import GeneratorSpec
from .weights import Tensors, load_state, read_state

_RESIDUAL = {
    "in_layers.0": "norm1",
    "in_layers.2": "conv1",
    "emb_layers.1": "time_emb_proj",
    "out_layers.0": "norm2",
    "out_layers.3": "conv2",
    "skip_connection": "conv_shortcut",
}
_ELSEWHERE = {
    "time_embed.0": "time_embedding.linear_1",
    "time_embed.2": "time_embedding.linear_2",
    "label_emb": "class_embedding",
    "input_blocks.0.0": "conv_in",
    "out.0": "conv_norm_out",
    "out.2": "conv_out",
}
_PARTS = _RESIDUAL | {"op": "conv", "conv": "conv", "norm": "group_norm", "proj_out": "to_out.0"}


@dataclass(frozen=True)
class _Layout:
    layers: int
    """Residual blocks at each level on the way down."""
    widths: list[int]
    attends: list[bool]
    residual_resampling: bool


def load_openai(spec: GeneratorSpec, size: int) -> Any:
    from diffusers import UNet2DModel

    assert spec.checkpoint is not None
    state = read_state(spec.checkpoint)
    try:
        layout = _layout(state)
        with torch.device("meta"):
            unet = UNet2DModel(sample_size=size, **_settings(state, layout))
    except (KeyError, StopIteration) as error:
        raise BenchError(f"{spec.checkpoint} is not an ADM or iDDPM checkpoint.") from error
    for module in unet.modules():
        if hasattr(module, "to_q"):
            module.heads = _heads(spec, module.to_q.in_features)
    load_state(unet.to_empty(device="cpu"), dict(_renamed(state, layout, spec)), spec.checkpoint)
    return unet


def _layout(state: Tensors) -> _Layout:
    blocks = {name.split(".")[1] for name in state if name.startswith("input_blocks.")}

    def upsamples(block: int) -> bool:
        parts = ("conv", "in_layers.0")
        return any(f"output_blocks.{block}.{i}.{p}.weight" in state for i in (1, 2) for p in parts)

    layers = next(filter(upsamples, range(len(blocks))))
    lasts = range(layers, len(blocks), layers + 1)
    return _Layout(
        layers,
        [len(state[f"input_blocks.{block}.0.out_layers.3.weight"]) for block in lasts],
        [f"input_blocks.{block}.1.qkv.weight" in state for block in lasts],
        f"input_blocks.{layers + 1}.0.op.weight" not in state,
    )


def _settings(state: Tensors, layout: _Layout) -> dict[str, object]:
    plain = ("DownBlock2D", "UpBlock2D")
    if layout.residual_resampling:
        plain = ("ResnetDownsampleBlock2D", "ResnetUpsampleBlock2D")
    types = [("AttnDownBlock2D", "AttnUpBlock2D") if each else plain for each in layout.attends]
    resampling = "resnet" if layout.residual_resampling else "conv"
    scales = len(state["middle_block.0.emb_layers.1.weight"]) == 2 * layout.widths[-1]
    return {
        "out_channels": len(state["out.2.weight"]),
        "block_out_channels": layout.widths,
        "layers_per_block": layout.layers,
        "down_block_types": [down for down, _ in types],
        "up_block_types": [up for _, up in reversed(types)],
        "downsample_type": resampling,
        "upsample_type": resampling,
        "resnet_time_scale_shift": "scale_shift" if scales else "default",
        "time_embedding_dim": len(state["time_embed.2.weight"]),
        "num_class_embeds": len(state["label_emb.weight"]) if "label_emb.weight" in state else None,
        "attention_head_dim": None,
        # Without it, diffusers drops the norm of the middle block's attention.
        "attn_norm_num_groups": 32,
    }


def _renamed(
    state: Tensors, layout: _Layout, spec: GeneratorSpec
) -> Iterator[tuple[str, torch.Tensor]]:
    for name, tensor in state.items():
        module, _, kind = name.rpartition(".")
        if module in _ELSEWHERE:
            yield f"{_ELSEWHERE[module]}.{kind}", tensor
            continue
        owner, part = _owner(module, layout)
        # Attention is written there with convolutions of width 1.
        tensor = tensor[..., 0] if tensor.ndim == 3 else tensor
        if part != "qkv":
            yield f"{owner}.{_PARTS.get(part, part)}.{kind}", tensor
            continue
        # Rows run by head, then by q, k and v. Cutting them into thirds would load, and be wrong.
        heads = 1 if spec.new_attention_order else _heads(spec, len(tensor) // 3)
        for letter, rows in zip("qkv", tensor.unflatten(0, (heads, 3, -1)).unbind(1), strict=True):
            yield f"{owner}.to_{letter}.{kind}", rows.flatten(0, 1)


def _owner(module: str, layout: _Layout) -> tuple[str, str]:
    """diffusers' name for the block that holds a layer, and the layer's name within it."""
    side, _, rest = module.partition(".")
    if side == "middle_block":
        position, _, part = rest.partition(".")
        return f"mid_block.{('resnets.0', 'attentions.0', 'resnets.1')[int(position)]}", part
    if side not in ("input_blocks", "output_blocks"):
        return side, rest  # Loading then names it as unexpected.
    block, position, part = rest.split(".", 2)
    down = side == "input_blocks"
    level, layer = divmod(int(block) - down, layout.layers + 1)
    direction = "down" if down else "up"
    if part in ("norm", "qkv", "proj_out"):
        return f"{direction}_blocks.{level}.attentions.{layer}", part
    if layer == layout.layers if down else position != "0":
        return f"{direction}_blocks.{level}.{direction}samplers.0", part
    return f"{direction}_blocks.{level}.resnets.{layer}", part


def _heads(spec: GeneratorSpec, channels: int) -> int:
    heads = spec.heads or channels // (spec.head_channels or 1)
    if not heads or channels % (spec.head_channels or heads):
        raise BenchError(f"{spec.checkpoint} has attention {channels} wide. Check its heads.")
    return heads

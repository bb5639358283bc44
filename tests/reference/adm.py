"""OpenAI's UNet written plainly from its published description, on weights under OpenAI's names."""

from dataclasses import dataclass
from math import log

import torch
import torch.nn.functional as F


@dataclass(frozen=True)
class Adm:
    base: int = 32
    multipliers: tuple[int, ...] = (1, 2)
    layers: int = 1
    attention_levels: tuple[int, ...] = (1,)
    classes: int | None = None
    head_channels: int | None = 16
    heads: int | None = None
    residual_resampling: bool = True
    scale_shift: bool = True
    new_attention_order: bool = False

    def random_weights(self):
        """Running on an empty dictionary draws each weight as it is needed."""
        weights = {}
        with torch.device("meta"):
            side = 2 ** len(self.multipliers)
            self(weights, torch.zeros(1, 3, side, side), 0, torch.zeros(1, dtype=torch.long))
        random = torch.Generator().manual_seed(0)
        for name, weight in weights.items():
            draw = torch.randn(weight.shape, generator=random)
            scaled = draw.mul_(weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.1)
            weights[name] = scaled.add_(weight.ndim == 1 and name.endswith("weight"))
        return weights

    def __call__(self, weights, x, t, classes=None):
        def layer(name, *shape):
            weight = weights.setdefault(f"{name}.weight", torch.empty(shape))
            return weight, weights.setdefault(f"{name}.bias", torch.empty(shape[0]))

        def linear(name, x, width):
            return F.linear(x, *layer(name, width, x.shape[1]))

        def convolve(name, x, width, size=3, stride=1):
            return F.conv2d(x, *layer(name, width, x.shape[1], size, size), stride, size // 2)

        def norm(name, x):
            return F.group_norm(x, 32, *layer(name, x.shape[1]))

        def residual(name, x, width, resample=lambda x: x):
            h = resample(F.silu(norm(f"{name}.in_layers.0", x)))
            h = convolve(f"{name}.in_layers.2", h, width)
            style = linear(f"{name}.emb_layers.1", F.silu(time), width * (1 + self.scale_shift))
            if self.scale_shift:
                scale, shift = style[..., None, None].chunk(2, dim=1)
                h = norm(f"{name}.out_layers.0", h) * (1 + scale) + shift
            else:
                h = norm(f"{name}.out_layers.0", h + style[..., None, None])
            x = resample(x)
            x = x if x.shape[1] == width else convolve(f"{name}.skip_connection", x, width, 1)
            return x + convolve(f"{name}.out_layers.3", F.silu(h), width)

        def attention(name, x):
            n, width, *_ = x.shape
            heads, flat = self.heads or width // self.head_channels, x.flatten(2)
            qkv = F.conv1d(norm(f"{name}.norm", flat), *layer(f"{name}.qkv", 3 * width, width, 1))
            if self.new_attention_order:
                q, k, v = qkv.reshape(n, 3, heads, width // heads, -1).unbind(1)
            else:
                q, k, v = qkv.reshape(n, heads, 3, width // heads, -1).unbind(2)
            scores = (q.mT @ k / (width // heads) ** 0.5).softmax(-1)
            mixed = (v @ scores.mT).reshape(n, width, -1)
            return x + F.conv1d(mixed, *layer(f"{name}.proj_out", width, width, 1)).view(x.shape)

        def doubled(x):
            return F.interpolate(x, scale_factor=2)

        angles = t * torch.exp(-log(10000) * torch.arange(self.base // 2) / (self.base // 2))
        time = torch.cat([angles.cos(), angles.sin()]).expand(len(x), -1)
        time = F.silu(linear("time_embed.0", time, 4 * self.base))
        time = linear("time_embed.2", time, 4 * self.base)
        if self.classes:
            table = weights.setdefault("label_emb.weight", torch.empty(self.classes, 4 * self.base))
            time = time + table[classes]

        skips = [h := convolve("input_blocks.0.0", x, self.base * self.multipliers[0])]
        for level, multiplier in enumerate(self.multipliers):
            for _ in range(self.layers):
                h = residual(f"input_blocks.{len(skips)}.0", h, self.base * multiplier)
                if level in self.attention_levels:
                    h = attention(f"input_blocks.{len(skips)}.1", h)
                skips.append(h)
            if level < len(self.multipliers) - 1:
                name = f"input_blocks.{len(skips)}.0"
                if self.residual_resampling:
                    skips.append(h := residual(name, h, h.shape[1], lambda x: F.avg_pool2d(x, 2)))
                else:
                    skips.append(h := convolve(f"{name}.op", h, h.shape[1], stride=2))

        h = attention("middle_block.1", residual("middle_block.0", h, h.shape[1]))
        h, blocks = residual("middle_block.2", h, h.shape[1]), len(skips)
        for level, multiplier in reversed(list(enumerate(self.multipliers))):
            for _ in range(self.layers + 1):
                name = f"output_blocks.{blocks - len(skips)}"
                h = residual(f"{name}.0", torch.cat([h, skips.pop()], 1), self.base * multiplier)
                if level in self.attention_levels:
                    h = attention(f"{name}.1", h)
            if level:
                name += f".{1 + (level in self.attention_levels)}"
                if self.residual_resampling:
                    h = residual(name, h, h.shape[1], doubled)
                else:
                    h = convolve(f"{name}.conv", doubled(h), h.shape[1])
        return convolve("out.2", F.silu(norm("out.0", h)), 6)

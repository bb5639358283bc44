"""JPEG in torch, with Shin and Song's cubic in place of rounding so that gradients pass."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.fft import dct
from torch import Tensor

_DCT = dct(np.eye(8), axis=0, norm="ortho")
_TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)


def smooth_jpeg(images: Tensor, luma_table: Tensor, chroma_table: Tensor) -> Tensor:
    height, width = images.shape[-2:]
    padded = F.pad(images, (0, -width % 16, 0, -height % 16), mode="replicate")
    luma, chroma = _mixed(255 * padded - 128, _TO_YCBCR).split([1, 2], dim=1)
    chroma = _quantised(F.avg_pool2d(chroma, 2), chroma_table)
    chroma = F.interpolate(chroma, scale_factor=2, mode="bilinear")
    planes = torch.cat([_quantised(luma, luma_table), chroma], dim=1)
    return ((_mixed(planes, np.linalg.inv(_TO_YCBCR)) + 128) / 255)[..., :height, :width]


def _mixed(planes: Tensor, matrix: np.ndarray) -> Tensor:
    return torch.einsum("oc,nchw->nohw", planes.new_tensor(matrix), planes)


def _quantised(planes: Tensor, table: Tensor) -> Tensor:
    basis = planes.new_tensor(_DCT)
    blocks = planes.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
    levels = basis @ blocks @ basis.T / table
    levels = levels.round() + (levels - levels.round()) ** 3
    restored: Tensor = basis.T @ (levels * table) @ basis
    return restored.transpose(3, 4).reshape(planes.shape)

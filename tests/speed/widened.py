"""bfloat16's arithmetic at float32's speed, for a CPU that lacks it."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_any_only, tree_map_only

aten = torch.ops.aten
PRODUCTS = {aten.convolution, aten.convolution_backward, aten.mm, aten.addmm, aten.bmm}


class WidenedProducts(TorchDispatchMode):
    """Native kernels also multiply bfloat16 inputs exactly, add in float32, and round once."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.overloadpacket not in PRODUCTS or not tree_any_only(
            torch.Tensor, lambda each: each.dtype == torch.bfloat16, args
        ):
            return func(*args, **(kwargs or {}))
        wide = func(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **(kwargs or {}))
        return tree_map_only(torch.Tensor, torch.Tensor.bfloat16, wide)

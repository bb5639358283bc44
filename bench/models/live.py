"""A user's own torch module as a victim."""

import copy
import inspect
import uuid
from pathlib import Path

import torch
from torch import nn

from ..errors import BenchError
from ..keys import bytes_digest, file_digest, key_of
from .weights import pack


def frozen_copy(module: object) -> nn.Module:
    """A copy to run, so that the user's module keeps its mode, device and gradients."""
    if not isinstance(module, nn.Module):
        raise BenchError(f"A victim is a name or a torch.nn.Module, not {module!r:.80}.")
    return copy.deepcopy(module).cpu().eval().requires_grad_(False)


def module_identity(module: nn.Module, size: int) -> str:
    """A hash of a module's weights, source and behaviour. Without source, it matches nothing."""
    try:
        sources = {inspect.getfile(type(part)) for part in module.modules()}
        code = sorted(file_digest(Path(source)) for source in sources)
        # The answer to a fixed image catches settings that are neither weights nor source.
        probe = torch.rand(1, 3, size, size, generator=torch.Generator().manual_seed(0))
        answer = [f"{logit:.3g}" for logit in module(probe).flatten().tolist()]
    except (TypeError, OSError, BenchError, RuntimeError, AttributeError):
        return uuid.uuid4().hex
    return key_of(weight_digests(module), code, repr(module), answer)


def weight_digests(module: nn.Module) -> dict[str, str]:
    state = dict(module.named_parameters()) | dict(module.named_buffers())
    return {name: bytes_digest(pack({name: tensor})) for name, tensor in state.items()}

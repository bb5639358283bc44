"""A user's own torch module as a victim."""

import copy
import inspect
import uuid
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from ..errors import BenchError, first_line
from ..keys import bytes_digest, file_digest, key_of
from .weights import freeze, pack


def frozen_copy(module: object) -> nn.Module:
    """A float32 copy to run, so that the user's module keeps its mode, device and gradients."""
    if not isinstance(module, nn.Module):
        raise BenchError(f"A victim is a name or a torch.nn.Module, not {module!r:.80}.")
    # deepcopy refuses a tensor that was computed from a weight, as weight_norm's is.
    held = (value for part in module.modules() for value in vars(part).values())
    computed = {id(t): t.detach().clone() for t in held if isinstance(t, Tensor) and not t.is_leaf}
    try:
        with torch.no_grad():
            copied = copy.deepcopy(module, computed).float().cpu().eval()
    except (RuntimeError, TypeError, NotImplementedError) as error:
        raise BenchError(
            f"Cannot copy the victim {type(module).__name__}: {first_line(error)}. Build it in a "
            "function, and give victim='file.py:function'."
        ) from error
    freeze(copied)
    # TorchScript modules have no hooks.
    if not isinstance(copied, torch.jit.ScriptModule):
        copied.register_forward_hook(_only_logits)
    return copied


def logits_of(network: nn.Module, output: object) -> Tensor:
    """A network's output, or the part of it that is named `logits`."""
    named = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", None)
    if isinstance(logits := output if named is None else named, Tensor):
        return logits
    parts = f" of {list(output)}" if isinstance(output, Mapping) else ""
    raise BenchError(
        f"The model {type(network).__name__} returned a {type(output).__name__}{parts}. It must "
        "return the logits alone, or under the name `logits`."
    )


def _only_logits(network: nn.Module, _: object, output: object) -> Tensor:
    return logits_of(network, output)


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

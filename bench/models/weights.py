"""Reading and writing weights. Nothing that is read can run code."""

import json
import pickle
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ..errors import BenchError, first_line

Tensors = dict[str, Tensor]


def pack(tensors: Tensors, made_by: dict[str, object] | None = None) -> bytes:
    """Serialise tensors, with a note of the command, data and seed that made them."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(on_cpu, {"made_by": json.dumps(made_by)} if made_by else None)


def halved(tensors: Tensors) -> Tensors:
    return {name: t.half() if t.is_floating_point() else t for name, t in tensors.items()}


def unpack(source: Path | bytes) -> Tensors:
    """Tensors on the CPU, with float16 widened to float32."""
    try:
        data = source.read_bytes() if isinstance(source, Path) else source
        tensors = safetensors.torch.load(data)
    except (OSError, safetensors.SafetensorError) as error:
        raise BenchError(f"Cannot read the weights {source!s:.200}: {error}.") from error
    return {name: t.float() if t.is_floating_point() else t for name, t in tensors.items()}


def read_state(file: Path) -> Tensors:
    """A safetensors file, or a state dict as training scripts save it."""
    if file.suffix.lower() == ".safetensors":
        return unpack(file)
    try:
        state = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise BenchError(
            f"{file} holds more than tensors, and loading it could run code. Save the network's "
            "state_dict() alone."
        ) from error
    except (OSError, RuntimeError, EOFError, KeyError, IndexError) as error:
        raise BenchError(f"Cannot read the weights {file}: {first_line(error)}.") from error
    for wrapper in ("state_dict", "model_state_dict", "model", "net"):
        if isinstance(state, dict) and isinstance(state.get(wrapper), dict):
            state = state[wrapper]
    if not (isinstance(state, dict) and all(isinstance(t, Tensor) for t in state.values())):
        raise BenchError(f"{file} is not a state dict. Save the network's state_dict() alone.")
    # DataParallel and torch.compile each put their name before every key.
    for prefix in ("module.", "_orig_mod."):
        if all(name.startswith(prefix) for name in state):
            state = {name.removeprefix(prefix): tensor for name, tensor in state.items()}
    return state


def load_state(network: nn.Module, state: Tensors, file: Path) -> None:
    """Every weight, or an error: one that stayed random would make the network look robust."""
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise BenchError(f"{file} is for another network. {cause:.400}") from error

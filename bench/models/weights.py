"""Reading and writing weights. Nothing that is read can run code."""

import json
import re
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ..errors import BenchError
from ..hub.files import damaged

Tensors = dict[str, Tensor]

# What training scripts keep beside the weights: their arguments, scores and paths.
_HARMLESS = (
    *("argparse.Namespace", "types.SimpleNamespace", "datetime.datetime", "datetime.timedelta"),
    *(f"pathlib{at}.{system}Path" for at in ("", "._local") for system in ("Posix", "Windows")),
    *(f"numpy.{at}core.multiarray.{how}" for at in ("", "_") for how in ("scalar", "_reconstruct")),
    *("numpy.dtype", "numpy.ndarray"),
)


class _Ignored:
    """Is built in place of each harmless type, so that not even their code runs."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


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
    except OSError as error:
        raise BenchError(f"Cannot read the weights {source!s:.200}: {error}.") from error
    except safetensors.SafetensorError as error:
        raise damaged(source if isinstance(source, Path) else "A cached result") from error
    return {name: t.float() if t.is_floating_point() else t for name, t in tensors.items()}


def read_state(file: Path) -> Tensors:
    """A safetensors file, or a state dict as training scripts save it."""
    state = unpack(file) if file.suffix.lower() == ".safetensors" else _unpickled(file)
    for wrapper in ("state_dict", "model_state_dict", "model", "net"):
        if isinstance(state, dict) and isinstance(state.get(wrapper), dict):
            state = state[wrapper]
    if not _is_state(state):
        parts = state.items() if isinstance(state, dict) else ()
        if len(inner := [name for name, part in parts if _is_state(part)]) != 1:
            found = f"holds the state dicts {inner}" if inner else "is not a state dict"
            raise BenchError(f"{file} {found}. Save the network's state_dict() alone.")
        state = state[inner[0]]
    # DataParallel and torch.compile each put their name before every key.
    while _shared_prefix(state) in ("module.", "_orig_mod."):
        state = _without_prefix(state)
    return state


def named_as(network: nn.Module, state: Tensors) -> Tensors:
    """The state, less the prefix that a wrapper around the network gave all its keys."""
    expected, stripped = network.state_dict().keys(), state
    while not expected & stripped.keys() and _shared_prefix(stripped):
        stripped = _without_prefix(stripped)
    return stripped if expected & stripped.keys() else state


def load_state(network: nn.Module, state: Tensors, file: Path) -> None:
    """Every weight, or an error: one that stayed random would make the network look robust."""
    try:
        missing, spare = network.load_state_dict(named_as(network, state), strict=False)
    except RuntimeError as error:
        # Its first line only says that there are errors.
        cause = str(error).partition("\n")[2].strip().partition("\n")[0]
        raise BenchError(f"{file} is for another network: {cause or error}") from error
    faults = [
        f"{verb} {len(names)} weights, such as {names[0]!r}"
        for verb, names in (("lacks", missing), ("has a further", spare))
        if names
    ]
    if faults:
        raise BenchError(f"{file} is for another network. It {', and '.join(faults)}.")


def _unpickled(file: Path) -> Any:
    try:
        with torch.serialization.safe_globals([(_Ignored, name) for name in _HARMLESS]):
            return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise anything.
        if found := re.search(r"GLOBAL (\S+)|(TorchScript)", str(error)):
            raise BenchError(
                f"{file} holds more than tensors ({found[1] or found[2]}), and loading it could "
                "run code. Save the network's state_dict() alone."
            ) from error
        if isinstance(error, OSError) and error.filename:
            raise BenchError(f"Cannot read the weights {file}: {error.strerror}.") from error
        raise damaged(file) from error


def _is_state(state: object) -> bool:
    values = state.values() if isinstance(state, dict) else ()
    return bool(values) and all(isinstance(value, Tensor) for value in values)


def _shared_prefix(state: Tensors) -> str:
    """The first part of every key, with its dot, if they all have the same."""
    prefixes = {str(name)[: str(name).find(".") + 1] for name in state}
    return prefixes.pop() if len(prefixes) == 1 else ""


def _without_prefix(state: Tensors) -> Tensors:
    return {name.partition(".")[2]: tensor for name, tensor in state.items()}


def freeze(network: nn.Module) -> None:
    # TorchScript modules have no requires_grad_.
    for parameter in network.parameters():
        parameter.requires_grad = False

"""Lets a killed training run go on from where it was."""

import time
from collections.abc import Mapping

from torch import Tensor, nn
from torch.optim import Optimizer

from ..models.weights import Tensors, pack, unpack
from ..store.shelf import Shelf

_NAME = "checkpoint"


class Checkpoint:
    def __init__(self, shelf: Shelf, every_seconds: float = 30) -> None:
        self._shelf = shelf
        self._every_seconds = every_seconds
        self._saved = time.monotonic()
        self._parts: Mapping[str, nn.Module | Optimizer] = {}

    def resume(self, **parts: nn.Module | Optimizer) -> int:
        """Name what to keep, load its last saved state, and return the steps already taken."""
        self._parts = parts
        entry = self._shelf.get(_NAME)
        if entry is None:
            return 0
        tensors = unpack(entry.payload())
        for name, part in parts.items():
            prefix = f"{name}/"
            _load(
                part,
                {k.removeprefix(prefix): t for k, t in tensors.items() if k.startswith(prefix)},
            )
        return int(entry.record["steps"])

    def reached(self, steps: int) -> None:
        """Call after each step. It saves when the last save is old enough."""
        if time.monotonic() - self._saved >= self._every_seconds:
            tensors = {
                f"{name}/{key}": tensor
                for name, part in self._parts.items()
                for key, tensor in _state(part).items()
            }
            self._shelf.replace(_NAME, {"steps": steps}, pack(tensors))
            self._saved = time.monotonic()

    def discard(self) -> None:
        self._shelf.discard(_NAME)


def _state(part: nn.Module | Optimizer) -> Tensors:
    if isinstance(part, nn.Module):
        return part.state_dict()
    return {
        f"{parameter}/{name}": value
        for parameter, state in part.state_dict()["state"].items()
        for name, value in state.items()
        if isinstance(value, Tensor)
    }


def _load(part: nn.Module | Optimizer, tensors: Tensors) -> None:
    if isinstance(part, nn.Module):
        part.load_state_dict(tensors)
        return
    state: dict[int, Tensors] = {}
    for key, tensor in tensors.items():
        parameter, name = key.split("/")
        state.setdefault(int(parameter), {})[name] = tensor
    part.load_state_dict(part.state_dict() | {"state": state})

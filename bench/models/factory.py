"""A network that a user's own function builds."""

from pathlib import Path

import torch
from torch import nn

from ..errors import BenchError
from ..registry import points
from .weights import load_state, read_state


def from_factory(factory: str, weights: Path | None = None) -> nn.Module:
    make = points.load(points.of_factory(factory))
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        try:
            network = make()
        except Exception as error:
            raise BenchError(f"{factory} raised {type(error).__name__}: {error}.") from error
    if not isinstance(network, nn.Module):
        raise BenchError(f"{factory} must return a torch.nn.Module, not {network!r:.80}.")
    if weights:
        load_state(network, read_state(weights), weights)
    return network.cpu().eval().requires_grad_(False)

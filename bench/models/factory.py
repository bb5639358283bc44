"""A network that a user's own function builds."""

from importlib.metadata import EntryPoint
from pathlib import Path

import torch
from torch import nn

from ..errors import BenchError
from ..keys import key_of
from ..plugins import registry
from ..plugins.file import FilePoint
from ..plugins.source import code_digest
from .live import weight_digests
from .weights import load_state, read_state


def from_factory(factory: str, weights: Path | None = None) -> nn.Module:
    make = registry.load(_point(factory))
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


def factory_identity(factory: str, weights: Path | None) -> str:
    """Without a declared file it builds the network, which may read weights from anywhere."""
    point, built = _point(factory), None if weights else weight_digests(from_factory(factory))
    return key_of(point.value, code_digest(point), built)


def _point(factory: str) -> registry.Point:
    return FilePoint.parse(factory) or EntryPoint(factory, factory, "")

"""A network that a user's own function builds."""

from pathlib import Path

from torch import nn

from ..errors import BenchError
from ..registry import points
from ..registry.blame import described
from ..registry.global_settings import torch_settings_kept
from ..registry.loading import load
from .randomness import seeded_globally
from .weights import freeze, load_state, read_state


def from_factory(factory: str, weights: Path | None = None) -> nn.Module:
    make = load(points.of_factory(factory))
    with seeded_globally(0), torch_settings_kept():
        try:
            network = make()
        except (Exception, SystemExit) as error:
            raise BenchError(f"{factory} raised {described(error)}.") from error
    if not isinstance(network, nn.Module):
        raise BenchError(f"{factory} must return a torch.nn.Module, not {network!r:.80}.")
    if weights:
        load_state(network, read_state(weights), weights)
    freeze(network)
    return network.cpu().eval()

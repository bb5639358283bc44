"""A pyiqa network as an encoder of one number for each image."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bench import BenchError, Encode, Encoder

from .loading import build, configurations

# TReS averages 50 crops of 224 px, which all coincide in a square no larger than this.
_ONE_CROP = 230
_TINY = 224


class PyiqaEncoder(Encoder, frozen=True):
    name: str
    weights: Path | None
    full_reference: bool

    def paired(self) -> bool:
        return self.full_reference

    def load(self, device: torch.device) -> Encode:
        configurations()
        # pyiqa lets some checkpoints leave weights at their random start. Two starts show it.
        network, twin = (build(self.name, self.weights, device, seed) for seed in (0, 1))
        probe = torch.rand(1 + self.full_reference, 1, 3, 224, 224).to(device)
        with torch.no_grad():
            one, other = (self._score(each, *probe) for each in (network, twin))
        if not torch.allclose(one, other, rtol=1e-4, atol=0, equal_nan=True):
            raise BenchError(
                f"The weights of {self.name} leave part of it random. Fetch them again."
            )

        def encode(*batches: Tensor) -> Tensor:
            # One at a time: some metrics mix a batch, and BRISQUE fails a whole one for one image.
            images = zip(*(batch.split(1) for batch in batches), strict=True)
            return torch.cat([self._score(network, *each) for each in images])

        return encode

    def _score(self, network: Any, *images: Tensor) -> Tensor:
        height, width = images[0].shape[-2:]
        if self.name == "tres":
            network.test_sample = 1 if height == width <= _ONE_CROP else 50
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            try:
                score: Tensor = network(*images)
            except (AssertionError, RuntimeError, IndexError) as error:
                # pyiqa asserts that an image is not flat, and fails in many ways on a tiny one.
                if not isinstance(error, AssertionError) and min(height, width) >= _TINY:
                    raise
                return torch.tensor([torch.nan])
        return score.float().cpu().reshape(1)

"""Counts the arithmetic of network passes, so that no attack has to."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

Result = TypeVar("Result")

# Each layer, gradient mode and kind of batch size has its own. Past the limit, torch runs eagerly.
_MOST_GRAPHS = 32

# Torch counts attention on a GPU but not on a CPU, and a cost must not depend on the device.
_CPU_ATTENTION = {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: (
        lambda query, key, value, *_, **__: sdpa_flop_count(query, key, value)
    )
}


class Meter:
    def __init__(self) -> None:
        self.flops = 0
        self._per_image: dict[Hashable, int] = {}
        self._compiled: dict[Hashable, Any] = {}

    def run(
        self,
        network: Callable[..., Result],
        *batches: Tensor,
        settings: tuple[Hashable, ...] = (),
        compiled: bool = False,
    ) -> Result:
        """Call a network, charging one pass now and one for each backward pass through it.

        It gets `settings` and then the batches. `compiled` runs it through torch.compile.
        """
        first, *others = batches
        key = (network, settings, first.shape[1:])
        if key not in self._per_image:
            counter = FlopCounterMode(display=False, custom_mapping=_CPU_ATTENTION)
            with torch.no_grad(), counter:
                network(*settings, *(batch[:1].detach() for batch in batches))
            self._per_image[key] = counter.get_total_flops()

        def charge(_gradient: Tensor | None = None) -> None:
            self.flops += self._per_image[key] * len(batches[0])

        charge()
        if first.requires_grad and torch.is_grad_enabled():
            first = first.view_as(first)
            first.register_hook(charge)
        if not compiled:
            return network(*settings, first, *others)
        if network not in self._compiled:
            self._compiled[network] = torch.compile(network)
        with torch._dynamo.config.patch(recompile_limit=_MOST_GRAPHS):
            result: Result = self._compiled[network](*settings, first, *others)
        return result


class Metered(nn.Module):
    """A frozen network whose passes are charged to a meter."""

    def __init__(self, network: nn.Module, meter: Meter) -> None:
        super().__init__()
        self.network = network
        self.meter = meter
        self.training = False

    def forward(self, *batches: Tensor) -> Tensor:
        output: Tensor = self.meter.run(self.network, *batches)
        return output

    def train(self, mode: bool = True) -> "Metered":
        """Stay in evaluation mode: some attack libraries end with a blanket `.train()`."""
        return self

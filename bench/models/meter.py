"""Counts the arithmetic of network passes, so that no attack has to."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import ref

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


@contextmanager
def _unfused_attention() -> Iterator[None]:
    """torch.nn's attention layers otherwise run as one kernel, which the counter does not know."""
    was_on = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_on)


class Meter:
    def __init__(self) -> None:
        self.flops = 0
        self.strays = 0
        """How many passes are known to have gone round the meter."""
        self.in_progress = 0
        self._per_image: dict[Hashable, int] = {}
        self._compiled: dict[Hashable, Any] = {}

    def __deepcopy__(self, memo: object) -> "Meter":
        """A copy of a network is charged to the same meter."""
        return self

    def __reduce__(self) -> tuple[type["Meter"], tuple[()]]:
        return Meter, ()

    def notice_pass(self, *_: object) -> None:
        self.strays += not self.in_progress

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
        # A weak reference lets go of the copies that an attack makes.
        key = (
            ref(network) if isinstance(network, nn.Module) else network,
            settings,
            first.shape[1:],
        )
        if key not in self._per_image:
            counter = FlopCounterMode(display=False, custom_mapping=_CPU_ATTENTION)
            with torch.no_grad(), _unfused_attention(), counter:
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
        # Where compiling fails, as on a node with no C compiler, torch warns and runs eagerly.
        with torch._dynamo.config.patch(recompile_limit=_MOST_GRAPHS, suppress_errors=True):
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
        self.meter.in_progress += 1
        try:
            output: Tensor = self.meter.run(self.network, *batches)
        finally:
            self.meter.in_progress -= 1
        return output

    @contextmanager
    def noticing_strays(self) -> Iterator[None]:
        """Tells the meter when the first layer, or a copy of it, is called past this wrapper."""
        layers = (each for each in self.modules() if isinstance(each, nn.Conv2d | nn.Linear))
        with next(layers, nn.Identity()).register_forward_pre_hook(self.meter.notice_pass):
            yield

    def train(self, mode: bool = True) -> "Metered":
        """Stay in evaluation mode: some attack libraries end with a blanket `.train()`."""
        return self

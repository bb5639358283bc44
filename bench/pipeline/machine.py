"""Where missing work is computed. Torch is not loaded until a stage asks for the models."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .. import compute
from ..errors import BenchError
from ..interface.encoder import Encode
from ..plugins.choice import Choice
from ..tasks.schema import Task
from .keys import encoder_key

if TYPE_CHECKING:
    from ..models.device import Hardware
    from ..models.loaded import Models

CACHE_ONLY = "(cache only)"
"""The device of a run that may read the cache but compute nothing."""


class NotCachedError(Exception):
    """A run on the device CACHE_ONLY has met something that it would have to compute."""


@dataclass
class Machine:
    device: str = "auto"
    precision: str = "auto"
    requested_batch_size: int | None = None
    compiles: bool | None = None
    _models: "Models | None" = field(default=None, init=False)
    _encoders: dict[str, Encode | BenchError] = field(default_factory=dict, init=False)

    @property
    def batch_size(self) -> int:
        """How many images to sample or score at once."""
        return self.requested_batch_size or 16

    def attack_batch_size(self, side: int) -> int:
        return self.requested_batch_size or self.hardware().batch_size(side)

    def hardware(self) -> "Hardware":
        if self.device == CACHE_ONLY:
            raise NotCachedError
        return compute.load.Hardware.choose(self.device, self.precision)

    def models(self, task: Task) -> "Models":
        """The task's networks. Settings changed on the command line never change these."""
        if not (self._models and self._models.task.as_filed is task.as_filed):
            hardware = self.hardware()
            self._models = compute.load.Models(task, hardware, self.compiles)
        return self._models

    def encoder(self, metric: Choice) -> Encode:
        """Loads an image metric's network once. A download that fails is not tried again."""
        key = encoder_key(metric)
        if key not in self._encoders:
            device, own = self.hardware().device, metric.plugin().encoder()
            try:
                self._encoders[key] = compute.encode.load_encoder(metric.label, own, device)
            except BenchError as error:
                self._encoders[key] = error
        if isinstance(encoder := self._encoders[key], BenchError):
            raise encoder
        return encoder

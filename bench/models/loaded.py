"""The task's networks, each loaded on first use and then kept."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import nn

from ..errors import BenchError
from ..tasks.schema import ClassifierSpec, Task
from .classifier import load_classifier
from .device import Hardware
from .diffusion import Diffusion, load_diffusion
from .gan import load_gan
from .meter import Meter, Metered

Model = TypeVar("Model")


class Models:
    """`exact` asks for float32, which scoring always uses, in place of the attacks' precision."""

    def __init__(self, task: Task, hardware: Hardware) -> None:
        self.task = task
        self.hardware = hardware
        self.device = hardware.device
        self.meter = Meter()
        self._loaded: dict[Hashable, Any] = {}

    def classifier(self, model: ClassifierSpec | nn.Module, exact: bool) -> nn.Module:
        """A live module keeps its own precision."""
        if isinstance(model, nn.Module):
            return self._once(model, lambda: self._checked(model, type(model).__name__))
        dtype, name = self._dtype(exact), str(model.head or model.hub or model.folder)
        return self._once(
            (model, dtype), lambda: self._checked(load_classifier(model, dtype), name)
        )

    def generator(self, exact: bool) -> Diffusion:
        spec, dtype = self.task.generator, self._dtype(exact)
        assert spec is not None
        return self._once(
            (spec, dtype),
            lambda: load_diffusion(spec, self.task.size, self.device, dtype, self.meter),
        )

    def gan(self) -> nn.Module:
        file, classes, size = self.task.gan, len(self.task.classes), self.task.size
        assert file is not None
        return self._once(
            file, lambda: Metered(load_gan(file, classes, size).to(self.device), self.meter)
        )

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Run a plugin with gradients on and torch's global generators seeded, then restored."""
        accelerators = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(accelerators), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            for device in accelerators:
                with torch.cuda.device(device):
                    torch.cuda.manual_seed(seed)
            yield

    def _dtype(self, exact: bool) -> torch.dtype:
        return torch.float32 if exact else self.hardware.dtype

    def _once(self, key: Hashable, load: Callable[[], Model]) -> Model:
        if key not in self._loaded:
            # Building a network draws its initial weights from the caller's generator.
            with torch.random.fork_rng([]):
                self._loaded[key] = load()
        model: Model = self._loaded[key]
        return model

    def _checked(self, classifier: nn.Module, name: str) -> nn.Module:
        size, classes = self.task.size, len(self.task.classes)
        grey = torch.full((1, 3, size, size), 0.5, device=self.device)
        try:
            shape = tuple(classifier.to(self.device)(grey).shape)
        except (RuntimeError, AttributeError) as error:
            raise BenchError(
                f"{name} gives no logits for a {size}×{size} image: {error}"
            ) from error
        if shape != (1, classes):
            raise BenchError(
                f"{name} gives logits of shape {shape} for one image, but {self.task.name} has "
                f"{classes} classes. Give it a head for them with `bench train classifier`."
            )
        return Metered(classifier, self.meter)

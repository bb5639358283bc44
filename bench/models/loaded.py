"""The task's networks, each loaded on first use and then kept."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

import torch
from torch import nn

from ..errors import BenchError
from ..registry.global_settings import torch_settings_kept
from ..tasks.models import ClassifierSpec, GanSpec, JudgeSpec, Outputs
from ..tasks.networks import Ensemble, Network
from ..tasks.schema import Task
from .classifier import Regrouped, load_classifier
from .clip import Clip, ZeroShot
from .device import Hardware
from .diffusion import Diffusion
from .ensemble import MeanOfLogits
from .files import fetch
from .gan import load_gan
from .generators import load_diffusion
from .guard import Guard
from .judge import Judge
from .meter import Meter, Metered
from .other_gans import load_other_gan
from .randomness import seeded_globally
from .weights import unpack

# Compiling takes minutes, which only a large generator wins back.
_COMPILED_FROM = 128

Model = TypeVar("Model")


class Models:
    """`exact` asks for float32, which scoring always uses, in place of the attacks' precision."""

    def __init__(self, task: Task, hardware: Hardware, compiles: bool | None = None) -> None:
        self.task = task
        self.hardware = hardware
        self.device = hardware.device
        if compiles is None:
            quick_gpu = self.device.type == "cuda" and hardware.dtype != torch.float32
            compiles = quick_gpu and task.size >= _COMPILED_FROM and bool(find_spec("triton"))
        self.meter = Meter()
        self._compiles = compiles
        self.image_generators: list[torch.Generator] = []
        """One for each image of the batch that is being scored."""
        self._loaded: dict[Hashable, Any] = {}
        self._guard = Guard(is_on=False)

    def classifier(self, model: Network, exact: bool) -> nn.Module:
        """Only timm's and torchvision's networks change their precision."""
        if isinstance(model, nn.Module):
            return self._once(model, lambda: self._checked(model, type(model).__name__))
        if isinstance(model, Ensemble):
            return MeanOfLogits(self.classifier(each, exact) for each in model.members).eval()
        exact = exact or bool(model.factory or model.zero_shot)
        dtype = self._hardware(exact).with_wide_range().dtype
        return self._once((model, dtype), lambda: self._load_classifier(model, dtype))

    def generator(self, exact: bool) -> Diffusion:
        hardware = self._hardware(exact)
        compiled = self._compiles and hardware == self.hardware
        assert self.task.generator is not None
        guide = self.classifier(spec, exact) if (spec := self.task.generator.guide) else None
        return self._once(
            hardware, lambda: load_diffusion(self.task, hardware, self.meter, compiled, guide)
        )

    def unfitted_judge(self, spec: JudgeSpec, exact: bool) -> Judge:
        generator = self.generator(exact) if spec.denoise else None
        return Judge(spec, generator, self._hardware(exact).with_wide_range().dtype).to(self.device)

    def gan(self) -> nn.Module:
        spec, classes, size = self.task.gan, len(self.task.classes), self.task.size
        assert spec is not None

        def load() -> nn.Module:
            if isinstance(spec, GanSpec):
                return load_other_gan(spec, classes, size)
            return load_gan(spec, classes, size)

        return self._once(spec, lambda: Metered(load().to(self.device), self.meter))

    @contextmanager
    def seeded(self, seed: int, by_image: Sequence[int] = ()) -> Iterator[None]:
        """Run a plugin with gradients on and the global generators seeded. All is then restored."""
        before = self.image_generators
        self.image_generators = [torch.Generator().manual_seed(each) for each in by_image]
        with torch_settings_kept(), seeded_globally(seed, self.device), torch.enable_grad():
            try:
                yield
            finally:
                self.image_generators = before

    @contextmanager
    def guarded(self, guard: Guard) -> Iterator[None]:
        """Puts each network that is asked for meanwhile in the guard's care."""
        before, self._guard = self._guard, guard
        try:
            with guard.watching():
                yield
        finally:
            self._guard = before

    def _hardware(self, exact: bool) -> Hardware:
        return Hardware(self.device, torch.float32) if exact else self.hardware

    def _once(self, key: Hashable, load: Callable[[], Model]) -> Model:
        if key not in self._loaded:
            # Building a network draws its initial weights from the caller's generator.
            with torch.random.fork_rng([]):
                self._loaded[key] = load()
        self._guard.lend(self._loaded[key])
        model: Model = self._loaded[key]
        return model

    def _load_classifier(self, spec: ClassifierSpec, dtype: torch.dtype) -> nn.Module:
        classifier: nn.Module
        if isinstance(spec, JudgeSpec) and spec.head and "denoise" in (heads := unpack(spec.head)):
            judge = self.unfitted_judge(spec, exact=dtype == torch.float32).with_heads(heads)
            return self._checked(judge, str(spec.head), extra_answers=1)
        if isinstance(spec, JudgeSpec) and spec.denoise:
            raise BenchError(f"{spec.head} cannot `denoise`. Fit it with `bench train judge`.")
        if spec.zero_shot and (folder := fetch(spec)):
            classifier = ZeroShot(
                Clip(folder, self.device), spec.zero_shot, self.task.classes
            ).eval()
        else:
            classifier = load_classifier(spec, dtype)
        return self._checked(classifier, str(spec.head or spec.source), spec.outputs)

    def _checked(
        self,
        classifier: nn.Module,
        name: str,
        outputs: Outputs | None = None,
        extra_answers: int = 0,
    ) -> nn.Module:
        size, classes = self.task.size, len(self.task.classes)
        grey = torch.full((1, 3, size, size), 0.5, device=self.device)
        try:
            shape = tuple(classifier.to(self.device)(grey).shape)
        except (RuntimeError, AttributeError, AssertionError) as error:
            raise BenchError(
                f"{name} gives no logits for a {size}×{size} image: {error}"
            ) from error
        if outputs and len(shape) == 2:
            if len(outputs) != classes or max(map(max, outputs)) >= shape[1]:
                raise BenchError(
                    f"The `outputs` of {name} must list, for each of the {classes} classes, "
                    f"numbers below {shape[1]}."
                )
            classifier = Regrouped(classifier, outputs, shape[1]).to(self.device).eval()
        elif shape != (1, classes + extra_answers):
            raise BenchError(
                f"{name} gives logits of shape {shape} for one image, but {self.task.name} has "
                f"{classes} classes. Give it a head for them with `bench train classifier`, or "
                "list its `outputs` for each."
            )
        return Metered(classifier, self.meter)

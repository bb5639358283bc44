"""The rules that an attack must keep. Each method's docstring names one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode

from ..compute.attack import Crashed, attempt
from ..compute.load import trained_tensors
from ..data.images import Pixels, read_image
from ..errors import BenchError
from ..interface.context import Context
from ..models.guard import Guard
from ..pipeline.keys import weights_of
from ..pipeline.plan import trainings_of
from ..pipeline.training import train_all
from ..tasks.case import Case
from .subject import Subject, require

# Rounding differs between batch sizes.
_SHARE_OF_THE_CHANGE = 0.25
# Each treats the rows of a batch apart. The number is how many of its arguments have those rows.
_BY_ROW: dict[object, int] = {
    **dict.fromkeys((F.conv2d, F.conv_transpose2d, F.linear, F.interpolate), 1),
    **dict.fromkeys((F.group_norm, F.layer_norm), 1),
    F.scaled_dot_product_attention: 3,
}


class _SameRounding(TorchFunctionMode):
    """Runs layers a row at a time. A search magnifies a batch's rounding into another image."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        count, kwargs = _BY_ROW.get(func, 0), kwargs or {}
        if not 0 < count <= len(args) or args[0].ndim < 2 or kwargs.get("attn_mask") is not None:
            return func(*args, **kwargs)
        rows = zip(*(batch.split(1) for batch in args[:count]), strict=True)
        results = [
            func(*(each.contiguous() for each in row), *args[count:], **kwargs) for row in rows
        ]
        return torch.cat(results).contiguous()


class AttackChecks(Subject):
    def check_images(self) -> None:
        """gives every case an image in [0, 1], and leaves the victim as it was"""
        assert self._together

    def check_repeatable(self) -> None:
        """gives the same images twice"""
        again = self._run(self.cases)
        require(
            all(_alike(case, self._together, again) for case in self.cases),
            "Draw random numbers with cases.randn, and keep nothing from one call to the next.",
        )

    def check_batch(self) -> None:
        """gives a case the same image alone as in a batch"""
        last = self.cases[-1]
        if _alike(last, self._together, self._run([last])):
            return
        # A real dependence on the batch remains when its rounding is taken away.
        with _SameRounding():
            together, alone = self._run(self.cases), self._run([last])
        require(
            _alike(last, together, alone),
            "Sum losses over the batch, draw random numbers with cases.randn, and stop each case "
            "by itself. Or return Terms(batched=False) from terms().",
        )

    def check_own_images(self) -> None:
        """gives different cases different images"""
        made = {pixels.tobytes() for pixels in self._together.values()}
        require(
            len(made) >= len({case.clean.checksum for case in self.cases}),
            "Start each image from its own case. A row whose cases share one is not ranked.",
        )

    def check_both_goals(self) -> None:
        """runs both targeted and untargeted, or refuses the task"""
        case, task = self.cases[0], self.task
        target = (case.source + 1) % len(task.classes) if case.target is None else None
        other = task.changed({"targets": "none" if target is None else "random"})
        try:
            self.choice.plugin().check(other)
        except BenchError:
            return
        try:
            self._run([replace(case, target=target)])
        except BenchError as error:
            raise BenchError(
                f"{error} cases.loss(logits) serves both. Or raise UnsupportedError in check()."
            ) from None

    @cached_property
    def _together(self) -> dict[int, Pixels]:
        return self._run(self.cases)

    @cached_property
    def _guard(self) -> Guard:
        return Guard(is_on=True)

    def _run(self, cases: Sequence[Case]) -> dict[int, Pixels]:
        attack, models, images = self.choice.plugin(), self.models, {}
        step = self.planner.step(self.choice, self.victim)
        trained = train_all(trainings_of([step]), self.store, self.machine)
        prepared = trained_tensors(weights_of(step, trained), models)
        context = Context(models, self.task, self.victim.network, attack.uses(), prepared=prepared)
        for batch in [cases] if self.choice.description.terms.batched else zip(cases):
            for result in attempt(attack, batch, context, models, self._guard):
                if isinstance(result, Crashed):
                    raise BenchError(f"Case {result.case.index}: {result.reason}.")
                images[result.case.index] = result.pixels
        return images


def _alike(case: Case, one: dict[int, Pixels], other: dict[int, Pixels]) -> bool:
    first = one[case.index].astype(float)
    change = np.linalg.norm(first - read_image(case.clean.payload()))
    return bool(np.linalg.norm(first - other[case.index]) <= _SHARE_OF_THE_CHANGE * change)

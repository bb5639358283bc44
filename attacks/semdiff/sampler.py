"""One pass of Algorithm 2: the editing, denoising and boosting phases of Eq. 14."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from bench import Batch, Context, Features, to_image

from .editing import AttributeSettings, edited_step


class Sampler:
    """Samples a batch again and again under changing weights, redoing only what they change."""

    def __init__(
        self, settings: AttributeSettings, t_boost: int, cases: Batch, context: Context
    ) -> None:
        self._generator = generator = context.generator
        self._layer = settings.layer
        self._t_boost = t_boost
        self.edited = settings.edited(generator.timesteps)
        self._targets = settings.targets(cases, context)

        self._x = generator.sample(cases.noise, down_to=self.edited[0])
        self._features = generator.encode(self._x, self.edited[0], self._layer)
        self._noise = generator.decode(self._features)

        self._functions = settings.new_functions(self._features, context).requires_grad_(False)
        self._functions.load_state_dict(context.prepared)

    def sample(
        self,
        cases: Batch,
        rows: list[int],
        weights: Tensor,
        on_edit: Callable[[Tensor, Tensor], object] = lambda predicted, x: None,
    ) -> Tensor:
        """The images of some rows, given weights of shape case × step × attribute × height × width.

        `on_edit` receives each edited step's P_t and next x, with their gradients to that step's
        weights.
        """
        generator, x = self._generator, self._x[rows]
        for step, t in enumerate(self.edited):
            if step == 0:
                features, noise = self._features[rows], self._noise[rows]
            else:
                features = generator.encode(x, t, self._layer)
                noise = generator.decode(features)
            shift = self._shift(features, weights[:, step], self._targets[rows])
            predicted, x = edited_step(generator, x, t, features, noise, shift)
            on_edit(predicted, x)
            x = x.detach()
        for t in generator.timesteps:
            if t < self.edited[-1]:
                x = generator.denoise(
                    x, t, cases.randn(*x.shape[1:]) if t < self._t_boost else None
                )
        return to_image(x)

    def _shift(self, features: Features, weights: Tensor, targets: Tensor) -> Tensor:
        """Δh = Σ w_i F_i(h, t)."""
        maps = F.interpolate(weights, features.h.shape[-2:], mode="bilinear")
        shift = torch.zeros_like(features.h, dtype=maps.dtype)
        for i, function in enumerate(self._functions):
            shift = torch.addcmul(shift, maps[:, i, None], function(features, targets))
        return shift

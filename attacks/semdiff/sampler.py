"""One pass of Algorithm 2: the editing, denoising and boosting phases of Eq. 14."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench import Batch, Context, Features, to_image

from .editing import AttributeSettings, edited_step


@dataclass(frozen=True)
class Start:
    """What no weight changes for one case: the UNet's work at the first edited step."""

    features: Features
    noise: Tensor
    target: Tensor


class Sampler:
    """Samples cases again and again under changing weights, redoing only what they change."""

    def __init__(self, settings: AttributeSettings, t_boost: int, context: Context) -> None:
        self._settings, self._t_boost, self._context = settings, t_boost, context
        self._functions = nn.ModuleList()
        self.edited = settings.edited(context.generator.timesteps, context.prepared)

    def starts(self, cases: Batch) -> list[Start]:
        settings, context, t = self._settings, self._context, self.edited[0]
        generator, targets = context.generator_for(cases), settings.targets(cases, context)
        features = generator.encode(context.clean_path(cases, t), t, settings.layer)
        noise = generator.decode(features)
        if not self._functions:
            self._functions = settings.new_functions(features, context).requires_grad_(False)
            trained = {name: context.prepared[name] for name in self._functions.state_dict()}
            self._functions.load_state_dict(trained)
        return [Start(features[[row]], noise[[row]], targets[[row]]) for row in range(len(cases))]

    def sample(
        self,
        cases: Batch,
        starts: list[Start],
        weights: Tensor,
        on_edit: Callable[[Tensor, Tensor], object] = lambda predicted, x: None,
    ) -> Tensor:
        """The cases' images, given weights of shape case × step × attribute × height × width.

        `on_edit` receives each edited step's P_t and next x, with their gradients to that step's
        weights.
        """
        generator = self._context.generator_for(cases)
        features = Features.joined([start.features for start in starts])
        x, noise = features.x, torch.cat([start.noise for start in starts])
        targets = torch.cat([start.target for start in starts])
        for step, t in enumerate(self.edited):
            if step:
                features = generator.encode(x, t, self._settings.layer)
                noise = generator.decode(features)
            shift = self._shift(features, weights[:, step], targets)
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

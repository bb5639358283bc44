"""A diffusion model's sampling steps, shared by cases, attacks and defenses.

Samples lie in [-1, 1], or in a latent space. The notation is DDIM's: ᾱ is the cumulative alpha, ε
the predicted noise and P the clean sample that ε implies.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod, sqrt
from typing import Any

from torch import Tensor

from ..errors import BenchError
from .anchor import Anchor, Memo
from .device import with_unit_gradients
from .latent import LatentModel
from .lead_in import LeadIn
from .tensors import clipped
from .unet import Features, SplitUnet

FINISHED = -1
"""The timestep after the last, where ᾱ is 1."""


@dataclass(frozen=True)
class Diffusion:
    model: SplitUnet | LatentModel
    alphas: Sequence[float]
    """ᾱ for each timestep, and last for FINISHED."""
    timesteps: list[int]
    clip: bool
    predicts: str
    conditional: bool
    narrow_range: bool
    lead_in: LeadIn | None = None
    classes: Tensor | None = None
    anchor: Anchor | None = None
    """For real images, what holds each row's unedited path to its image."""

    @property
    def unet(self) -> Any:
        return self._split.unet

    def given(self, classes: Tensor) -> "Diffusion":
        """The model drawing one class in each row. One that cannot be steered ignores them."""
        steered = self.conditional or (self.lead_in and self.lead_in.guide)
        return replace(self, classes=classes) if steered else self

    def anchored(self, images: Tensor, noise: Tensor, memos: Sequence[Memo]) -> "Diffusion":
        """The model whose clean path ends at these images. Their `noise` fixes the rest of it."""
        return replace(self.plain(), anchor=Anchor(images, self.start(noise), memos))

    def anchored_sample(self, t: int) -> Tensor:
        """x*_t: where the real images' own path stands at a timestep."""
        assert self.anchor is not None
        return self.diffuse(self._sample_of(self.anchor), t, self.anchor.noise)

    def respaced(self, timesteps: list[int]) -> "Diffusion":
        """The same model on another grid, with no lead-in."""
        return replace(self, timesteps=timesteps, lead_in=None)

    def plain(self, start: int | None = None) -> "Diffusion":
        """The same model with DDIM steps alone, on the part of its grid from `start` down."""
        return self.respaced([t for t in self.timesteps if start is None or t <= start])

    @property
    def ddim_from(self) -> int:
        """The timestep from which the clean path follows DDIM."""
        return self.lead_in.down_to if self.lead_in else self.timesteps[0]

    def after(self, t: int) -> int:
        return next((then for then in self.timesteps if then < t), FINISHED)

    def start(self, noise: Tensor) -> Tensor:
        """Cases' starting noise in this model's shape. A latent model takes its first numbers."""
        if isinstance(self.model, SplitUnet):
            return noise
        return noise.flatten(1)[:, : prod(self.model.shape)].reshape(-1, *self.model.shape)

    def image(self, x: Tensor) -> Tensor:
        """A sample as an image in [0, 1]. Gradients pass, through a decoder too."""
        if isinstance(model := self.model, SplitUnet):
            return to_image(x)
        decoded = model.decoded(x)
        if anchor := self.anchor:
            # What the autoencoder loses of a real image is put back.
            lossy = anchor.once(
                "decoded", lambda rows: model.decoded(self._sample_of(anchor)[rows])
            )
            decoded = decoded - lossy + to_sample(anchor.images)
        return to_image(decoded)

    def noise(self, x: Tensor, t: int) -> Tensor:
        """ε(x_t, t)."""
        output = self._run(lambda x: self.model(x, t, self._classes), x)
        return self._corrected(self._as_noise(output, x, t), t)

    def encode(self, x: Tensor, t: int, layer: int = 0) -> Features:
        """Run the UNet as far as a layer. One encoding serves any number of decodings."""
        return self._split.encode(x, t, self._classes, layer)

    def decode(self, features: Features, shift: Tensor | None = None) -> Tensor:
        """ε(x_t | Δh): the rest of the UNet, from h + Δh."""
        if shift is None:
            output = self._split.decode(features, None)
        else:
            output = self._run(lambda shift: self._split.decode(features, shift), shift)
        return self._corrected(self._as_noise(output, features.x, features.t), features.t)

    def predict(self, x: Tensor, noise: Tensor, t: int) -> Tensor:
        """P_t = (x_t − √(1 − ᾱ) ε) / √ᾱ."""
        origin: Tensor | float = 0
        if anchor := self.anchor:
            # The same value, counted from the image's own path so that rounding never leaves it.
            origin, x = self._sample_of(anchor), x - self.anchored_sample(t)
            noise = noise - anchor.noise
        predicted = origin + (x - sqrt(1 - self.alphas[t]) * noise) / sqrt(self.alphas[t])
        return clipped(predicted, lowest=-1) if self.clip else predicted

    def beta(self, t: int) -> float:
        """The variance that the forward process adds over the step from t."""
        return 1 - self.alphas[t] / self.alphas[self.after(t)]

    def sigma(self, t: int) -> float:
        """The standard deviation of the DDPM step from t."""
        return sqrt((1 - self.alphas[self.after(t)]) / (1 - self.alphas[t]) * self.beta(t))

    def step(self, predicted: Tensor, noise: Tensor, t: int, z: Tensor | None = None) -> Tensor:
        """√ᾱ′ P + √(1 − ᾱ′ − σ²) ε + σ z: DDPM given fresh noise z, and DDIM without it.

        A real image takes no fresh noise, which would change it with no edit.
        """
        if z is None or self.anchor:
            return self.diffuse(predicted, self.after(t), noise)
        then, sigma = self.alphas[self.after(t)], self.sigma(t)
        return sqrt(then) * predicted + sqrt(1 - then - sigma**2) * noise + sigma * z

    def denoise(self, x: Tensor, t: int, z: Tensor | None = None) -> Tensor:
        """One unguided step."""
        noise = self.noise(x, t)
        return self.step(self.predict(x, noise, t), noise, t, z)

    def sample(self, start: Tensor, down_to: int = FINISHED) -> Tensor:
        """Follows the clean path from starting noise, over the timesteps above `down_to`."""
        x = start
        for t in self.path(down_to):
            x = self.advance(x, t, start)
        return x

    def path(self, down_to: int = FINISHED) -> list[int]:
        """The clean path's timesteps, until it reaches the grid at or below `down_to`."""
        lead_in = self.lead_in.timesteps if self.lead_in else []
        steps = (*lead_in, *self.plain(self.ddim_from).timesteps)
        return [t for t in steps if t > self.after(down_to + 1)]

    def advance(self, x: Tensor, t: int, start: Tensor) -> Tensor:
        """One step of the clean path that began at the noise `start`."""
        if not (lead_in := self.lead_in) or t <= lead_in.down_to:
            return self.denoise(x, t)
        noise = self.noise(x, t)
        predicted = self.predict(x, noise, t)
        z = lead_in.noise(start, t) + lead_in.push(predicted, t, self.classes)
        return self.respaced(self.path()).step(predicted, noise, t, z)

    def inversion(self, x: Tensor) -> Iterator[tuple[int, Tensor, Tensor]]:
        """DDIM run backwards from a clean sample. Yields each t, x_t and the P before it."""
        for t, then in pairwise([0, *(t for t in reversed(self.timesteps) if t)]):
            noise = self.noise(x, t)
            predicted = self.predict(x, noise, t)
            x = self.diffuse(predicted, then, noise)
            yield then, x, predicted

    def diffuse(self, clean: Tensor, t: int, z: Tensor) -> Tensor:
        """A draw from the forward process q(x_t | x_0)."""
        return sqrt(self.alphas[t]) * clean + sqrt(1 - self.alphas[t]) * z

    @property
    def _split(self) -> SplitUnet:
        if not isinstance(self.model, SplitUnet):
            raise BenchError("A plugin asked for a UNet's features, and this generator is latent.")
        return self.model

    @property
    def _classes(self) -> Tensor | None:
        if self.conditional and self.classes is None:
            raise BenchError("This generator is conditional: use generator.given(cases.source).")
        return self.classes if self.conditional else None

    def _sample_of(self, anchor: Anchor) -> Tensor:
        if isinstance(model := self.model, SplitUnet):
            return to_sample(anchor.images)
        return anchor.once("encoded", lambda rows: model.encoded(to_sample(anchor.images[rows])))

    def _corrected(self, noise: Tensor, t: int) -> Tensor:
        if not (anchor := self.anchor):
            return noise

        def on_the_path(rows: list[int]) -> Tensor:
            classes = None if self.classes is None else self.classes[rows]
            free = replace(self, anchor=None, classes=classes)
            return free.noise(self.anchored_sample(t)[rows], t)

        return noise - anchor.once(t, on_the_path) + anchor.noise

    def _run(self, network: Callable[[Tensor], Tensor], first: Tensor) -> Tensor:
        return with_unit_gradients(network, first) if self.narrow_range else network(first)

    def _as_noise(self, output: Tensor, x: Tensor, t: int) -> Tensor:
        signal, noise = sqrt(self.alphas[t]), sqrt(1 - self.alphas[t])
        if self.predicts == "v_prediction":
            return signal * output + noise * x
        return (x - signal * output) / noise if self.predicts == "sample" else output


def to_image(sample: Tensor) -> Tensor:
    return clipped((sample + 1) / 2)


def to_sample(image: Tensor) -> Tensor:
    return image * 2 - 1

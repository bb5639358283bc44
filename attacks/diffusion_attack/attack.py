"""The two stages: style transfer inside a mask, then the same losses with the victim's added."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from pydantic import Field, model_validator
from torch import Tensor
from torchvision.transforms.functional import gaussian_blur

from bench import (
    Attack,
    Batch,
    Context,
    Output,
    Role,
    Stopping,
    Task,
    Terms,
    UnsupportedError,
    clipped,
    read_image,
    to_floats,
)

from ..gradients import grad_cam
from .losses import StyleLosses, roughness
from .prompt import PromptedStyle

Objective = Callable[[Tensor, list[int]], Tensor]

# Its usual share of the time: the second stage seldom needs many steps.
_FIRST_STAGE = 0.7


class DiffusionAttack(Attack):
    """Repaints the masked part of the clean image in a style, then makes it adversarial."""

    style: Path | None = None
    """An image file to take the style from."""
    prompt: str | None = None
    """A text to draw the style image from."""
    default_style: Path | None = None
    """With neither, the image file to take it from. It is for a task's presets."""
    sampled_style: bool = False
    """With none of these, give each case a sample of the task's generator as its style."""
    area: float | None = Field(None, gt=0, le=1)
    """For a case with no mask, restyle this share of the image, away from the object."""
    blend: float | None = Field(None, gt=0, le=1)
    """Start with this share of the style image mixed in. L-BFGS is slow to change colours."""
    pipeline: str = "stable-diffusion-v1-5/stable-diffusion-v1-5"
    """The hub id of the diffusers text-to-image pipeline that draws the prompt."""
    pipeline_folder: Path | None = None
    """A folder to load that pipeline from instead."""
    pipeline_steps: int = Field(50, ge=1)
    """Its sampling steps."""
    content_layer: str = "features.20"
    """The layer of the auxiliary classifier that gives content: VGG16's relu4_2."""
    style_layers: tuple[str, ...] = Field(
        ("features.1", "features.6", "features.11", "features.18", "features.25"), min_length=1
    )
    """The layers that give style: VGG16's relu1_1 to relu5_1."""
    lambda_content: float = Field(1.0, ge=0)
    """The weight of the content loss."""
    lambda_style: float = Field(1.0, ge=0)
    """The weight of the style loss."""
    lambda_smooth: float = Field(1.0, ge=0)
    """The weight of the smoothness loss."""
    lambda_adv: float = Field(0.1, ge=0)
    """The weight of the victim's cross-entropy, in the second stage."""
    style_steps: int = Field(20, ge=0)
    """L-BFGS iterations of the first stage."""
    steps: int = Field(100, ge=1)
    """The most Adam steps of the second stage."""
    lr: float = Field(0.01, gt=0)
    """Adam's learning rate, for pixels in [0, 1]."""

    @model_validator(mode="after")
    def _has_one_style(self) -> Self:
        if self.style and self.prompt:
            raise ValueError("give either style or prompt")
        return self

    @property
    def _style_file(self) -> Path | None:
        return None if self.prompt else self.style or self.default_style

    def uses(self) -> set[Role]:
        sampled = self.sampled_style and not (self._style_file or self.prompt)
        return {"victim", "auxiliary", "generator"} if sampled else {"victim", "auxiliary"}

    def terms(self, task: Task) -> Terms:
        return Terms(attends=True, takes_real_images=True)

    def check(self, task: Task) -> None:
        if self._style_file:
            read_image(self._style_file)
        elif not (self.prompt or self.sampled_style):
            raise UnsupportedError("it needs style=FILE or prompt=TEXT")

    def budget(self, task: Task) -> Mapping[Role, float]:
        return {
            "generator": task.generator.steps if task.generator else 0,
            "auxiliary": 2 * (1 + self.style_steps + self.steps),
            "victim": 2 * self.steps,
        }

    def preparation(self) -> PromptedStyle | None:
        if not self.prompt:
            return None
        pipeline = self.pipeline_folder or self.pipeline
        return PromptedStyle(prompt=self.prompt, pipeline=pipeline, steps=self.pipeline_steps)

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        if self.area:
            cases = replace(cases, mask=_background_masks(cases, self.area, context))
        clean, mask = cases.clean, cases.mask
        style = self._style(cases, context)
        losses = StyleLosses(
            context.auxiliary, self.content_layer, self.style_layers, clean, style, mask
        )

        def naturalness(images: Tensor, rows: list[int]) -> Tensor:
            content, style = losses(images, rows)
            smooth = roughness(images)
            return (
                self.lambda_content * content
                + self.lambda_style * style
                + self.lambda_smooth * smooth
            )

        start = torch.lerp(clean, style, self.blend * _feathered(mask)) if self.blend else clean
        pixels = self._transfer_style(start, cases, naturalness, context).requires_grad_()
        optimizer = torch.optim.Adam([pixels], self.lr)
        stopping = Stopping(cases, context, self.steps, begun=_FIRST_STAGE)
        while cases := stopping.cases:
            images = torch.where(cases.mask, pixels[stopping.rows], cases.clean)
            logits = context.victim(images)
            loss = naturalness(images, stopping.rows).sum() + self.lambda_adv * cases.loss(logits)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            pixels.detach().clamp_(0, 1)
            yield from stopping.offer(images, logits)

    def _style(self, cases: Batch, context: Context) -> Tensor:
        if self._style_file:
            return to_floats(read_image(self._style_file, context.size)[None], context.device)
        if self.prompt:
            pixels = read_image(context.prepared["png"].cpu().numpy().tobytes(), context.size)
            return to_floats(pixels[None], context.device)
        generator = context.generator.plain().given(cases.source)
        noise = generator.start(cases.randn(*cases.clean.shape[1:]))
        return generator.image(generator.sample(noise))

    def _transfer_style(
        self, start: Tensor, cases: Batch, objective: Objective, context: Context
    ) -> Tensor:
        """Each case has an L-BFGS history of its own, and the network still sees them together."""
        pixels = [image.clone().requires_grad_() for image in start]
        optimizers = [torch.optim.LBFGS([p], lr=1, max_iter=1, history_size=10) for p in pixels]
        for step in range(self.style_steps):
            context.report(_FIRST_STAGE * (step + 1) / self.style_steps)
            images = torch.where(cases.mask, clipped(torch.stack(pixels)), cases.clean)
            losses = objective(images, list(range(len(cases))))
            gradients = torch.autograd.grad(losses.sum(), pixels)
            for p, optimizer, loss, gradient in zip(
                pixels, optimizers, losses, gradients, strict=True
            ):
                p.grad = gradient
                optimizer.step(loss.item)
        return torch.stack(pixels).detach().clamp(0, 1)


def _feathered(mask: Tensor) -> Tensor:
    """Rises from 0 at the mask's edge to 1 a little way inside it."""
    reach = max(mask.shape[-1] // 30, 1)
    inside = F.avg_pool2d(mask.float(), 2 * reach + 1, 1, reach, count_include_pad=False)
    return (2 * inside - 1).clamp(min=0)


def _background_masks(cases: Batch, area: float, context: Context) -> Tensor:
    """Each case's own mask, or else the part in which the auxiliary finds least of its class."""
    heat = grad_cam(context.auxiliary, cases.clean, cases.source)
    # Smoothed, so that the part is a few large patches and keeps its distance from the object.
    coarse = gaussian_blur(F.interpolate(heat, 16, mode="bilinear", antialias=True), 13, 2.0)
    heat = F.interpolate(coarse, heat.shape[-2:], mode="bilinear")
    # Where the classifier finds nothing at all, the lower rows go first.
    heat = heat + torch.linspace(1e-3, 0, heat.shape[2], device=heat.device)[:, None]
    coldest = heat <= heat.flatten(1).quantile(area, dim=1).view(-1, 1, 1, 1)
    return torch.where(cases.mask.flatten(1).all(1).view(-1, 1, 1, 1), coldest, cases.mask)

"""The two stages: style transfer inside a mask, then the same losses with the victim's added."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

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
    read_image,
    to_floats,
)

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
    sampled_style: bool = False
    """With neither, give each case a sample of the task's generator as its style."""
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

    def uses(self) -> set[Role]:
        sampled = self.sampled_style and not (self.style or self.prompt)
        return {"victim", "auxiliary", "generator"} if sampled else {"victim", "auxiliary"}

    def terms(self, task: Task) -> Terms:
        return Terms(takes_real_images=True)

    def check(self, task: Task) -> None:
        if self.style:
            read_image(self.style)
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

        pixels = self._transfer_style(cases, naturalness, context).requires_grad_()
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
        if self.style:
            return to_floats(read_image(self.style, context.size)[None], context.device)
        if self.prompt:
            pixels = read_image(context.prepared["png"].cpu().numpy().tobytes(), context.size)
            return to_floats(pixels[None], context.device)
        generator = context.generator.plain().given(cases.source)
        noise = generator.start(cases.randn(*cases.clean.shape[1:]))
        return generator.image(generator.sample(noise))

    def _transfer_style(self, cases: Batch, objective: Objective, context: Context) -> Tensor:
        """Each case has an L-BFGS history of its own, and the network still sees them together."""
        pixels = [image.clone().requires_grad_() for image in cases.clean]
        optimizers = [torch.optim.LBFGS([p], lr=1, max_iter=1, history_size=10) for p in pixels]
        for step in range(self.style_steps):
            context.report(_FIRST_STAGE * (step + 1) / self.style_steps)
            images = torch.where(cases.mask, torch.stack(pixels).clamp(0, 1), cases.clean)
            losses = objective(images, list(range(len(cases))))
            gradients = torch.autograd.grad(losses.sum(), pixels)
            for p, optimizer, loss, gradient in zip(
                pixels, optimizers, losses, gradients, strict=True
            ):
                p.grad = gradient
                optimizer.step(loss.item)
        return torch.stack(pixels).detach().clamp(0, 1)

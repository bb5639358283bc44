"""A style image drawn from a text prompt."""

from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bench import BenchError, Preparation, TrainingContext, first_line


class PromptedStyle(Preparation):
    prompt: str
    pipeline: str | Path
    steps: int

    def fetch(self) -> None:
        self._load()

    def _load(self) -> Any:
        if find_spec("transformers") is None:
            raise BenchError(
                "A prompt needs transformers. Run `pip install transformers`, or give style=FILE."
            )
        # Imported here because it takes seconds, and only this step needs it.
        from diffusers import AutoPipelineForText2Image

        try:
            return AutoPipelineForText2Image.from_pretrained(self.pipeline, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise BenchError(
                f"Cannot load the text-to-image pipeline {self.pipeline} ({first_line(error)})\n"
                "Fetch it with `hf download` and give pipeline_folder=DIR, or give style=FILE."
            ) from error

    def build(self, context: TrainingContext) -> dict[str, Tensor]:
        pipeline = self._load()
        pipeline.to(context.device).set_progress_bar_config(disable=True)
        generator = torch.Generator().manual_seed(0)
        (image,) = pipeline(self.prompt, num_inference_steps=self.steps, generator=generator).images
        if image.getbbox() is None:
            raise BenchError(
                f"{self.prompt!r} gave a black image, as a safety filter does. Reword it."
            )
        file = BytesIO()
        image.save(file, "PNG")
        return {"png": torch.frombuffer(file.getbuffer(), dtype=torch.uint8).clone()}

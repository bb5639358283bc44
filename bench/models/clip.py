"""An open_clip model: its two encoders, and a zero-shot classifier from them."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..hub.files import CLIP_FILES, checked_folder
from ..tasks.classes import plain_name


class Clip(nn.Module):
    """Gives embeddings of unit length."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        folder: Path,
        device: torch.device,
        size: int | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        """With `size`, images are shown at that side, and the position embedding is resampled.

        `dtype` is the image encoder's. Embeddings are always float32.
        """
        super().__init__()
        name = f"local-dir:{checked_folder(folder, CLIP_FILES)}"
        # Imported here because it takes a second, and few runs need it.
        import open_clip

        self.model = open_clip.create_model(name, require_pretrained=True, force_image_size=size)
        self._tokenise = open_clip.get_tokenizer(name)
        settings = open_clip.get_model_preprocess_cfg(self.model)
        self._size = settings["size"]
        for statistic in ("mean", "std"):
            self.register_buffer(statistic, torch.tensor(settings[statistic]).view(3, 1, 1))
        self._dtype = dtype
        self.model.visual.to(dtype)
        self.to(device).eval().requires_grad_(False)

    def images(self, images: Tensor) -> Tensor:
        resized = F.interpolate(images, self._size, mode="bicubic", antialias=True)
        normalised = ((resized - self.mean) / self.std).to(self._dtype)
        return F.normalize(self.model.encode_image(normalised).float())

    def texts(self, texts: list[str]) -> Tensor:
        tokens = self._tokenise(texts).to(self.mean.device)
        return F.normalize(torch.cat(list(map(self.model.encode_text, tokens.split(100)))))


class ZeroShot(nn.Module):
    prompts: Tensor

    def __init__(self, clip: Clip, template: str, classes: Sequence[str]) -> None:
        super().__init__()
        self.clip = clip
        texts = [template.replace("{}", plain_name(name)) for name in classes]
        self.register_buffer("prompts", clip.model.logit_scale.exp() * clip.texts(texts))

    def forward(self, images: Tensor) -> Tensor:
        return self.clip.images(images) @ self.prompts.T

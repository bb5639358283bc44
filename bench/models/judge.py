"""A judge that sees through an attack's noise, and that may answer "none of these".

It looks at an image twice: as it is, and with its fine detail cleaned away. Cleaning removes what
an attack on the victim happens to do to the judge. The plain view keeps the judge from depending
on the cleaner alone, which may be the generator that attacks also hold.
"""

import torch
from torch import Tensor, nn
from torchvision.transforms.functional import gaussian_blur

from ..errors import BenchError
from ..tasks.models import JudgeSpec
from .classifier import Classifier, load_classifier, pooled
from .diffusion import Diffusion, to_image, to_sample
from .weights import Tensors

VIEWS = {"plain": 0.4, "cleaned": 0.6}
"""Maps each view to its share of the vote."""

# It is low because ruin of a kind that was never fitted gets only a faint vote.
_RUINED_ABOVE = 0.15
_CERTAIN = 100.0


class Judge(nn.Module):
    """Gives a logit for each class, and a last one for "none of these"."""

    def __init__(self, spec: JudgeSpec, generator: Diffusion | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.network: Classifier = load_classifier(spec.model_copy(update={"head": None}), dtype)
        self.heads = nn.ModuleDict()
        self._spec, self._generator = spec, generator

    def with_heads(self, tensors: Tensors) -> "Judge":
        """Takes what `bench train judge` fitted."""
        if (fitted := int(tensors["denoise"])) != (self._spec.denoise or 0):
            raise BenchError(
                f"{self._spec.head} was fitted with denoise = {fitted or 'unset'}. "
                "Set that, or fit it again with `bench train judge`."
            )
        for name in (n.removesuffix(".weight") for n in tensors if n.endswith(".weight")):
            outputs, width = tensors[f"{name}.weight"].shape
            head = self.heads[name] = nn.Linear(width, outputs)
            head.load_state_dict({part: tensors[f"{name}.{part}"] for part in ("weight", "bias")})
        return self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        beliefs, ruin = torch.zeros(()), torch.zeros(())
        for view, share in VIEWS.items():
            maps = self.network.last_maps(self.view(images, view))
            features = pooled(maps)
            if f"{view}_class" in self.heads:
                logits = self.heads[f"{view}_class"](features)
            else:
                logits = self.network.backbone.forward_head(maps).float()
            beliefs = beliefs + share * logits.softmax(1)
            ruin = ruin + share * self.heads[f"{view}_ruin"](features).softmax(1)[:, 1:]
        none_of_these = torch.where(ruin > _RUINED_ABOVE, _CERTAIN, -_CERTAIN)
        return torch.cat([beliefs.clamp(min=1e-30).log(), none_of_these], dim=1)

    def view(self, images: Tensor, name: str) -> Tensor:
        if name == "plain":
            return images
        if (generator := self._generator) is None or (t := self._spec.denoise) is None:
            sigma = max(images.shape[-1] / 200, 0.6)
            blurred: Tensor = gaussian_blur(images, 2 * round(3 * sigma) + 1, sigma)
            return blurred
        # One fixed draw serves every image, so that a verdict depends on the pixels alone.
        noise = torch.randn(images.shape[1:], generator=torch.Generator().manual_seed(0))
        x = generator.diffuse(to_sample(images), t, noise.to(images.device))
        return to_image(generator.predict(x, generator.noise(x, t), t))

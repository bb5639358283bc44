"""What training and the search share: the attributes, and where they act."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import BaseModel, Field, field_validator
from torch import Tensor, nn

from bench import Batch, Context, Features, unknown

from .directions import ARROW
from .function import AttributeFunction
from .transforms import TRANSFORMS

RULE = "lpips"
Timestep = Annotated[int, Field(ge=0)] | Literal["lpips"]
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}


class AttributeSettings(BaseModel, use_attribute_docstrings=True):
    """The parameters that the trained attribute functions depend on."""

    attributes: tuple[str, ...] = Field(
        (
            "photo -> photo of a sunny day",
            "photo -> photo of a foggy day",
            "photo -> photo with motion blur",
            "photo -> photo with defocus blur",
            "photo -> photo with frosted glass blur",
        ),
        min_length=1,
        max_length=64,
    )
    """Each is `source text -> target text`, or the name of an image transform."""
    layer: int = Field(0, ge=0)
    """Where Δh is added: 0 is the UNet's bottleneck, and k is after its k-th up block."""
    t_start: int | None = Field(None, ge=0)
    """The noisiest timestep that is edited. None edits from the start."""
    t_edit: Timestep = 500
    """The cleanest timestep that is edited, or `lpips` for Asyrp's rule."""
    relative: bool = False
    """Scale each function's input and output by the standard deviation of h."""
    embed_target: bool = False
    """Tell each function the target class, so that one set serves every target."""
    lambda_adv: float = Field(1.0, ge=0)
    """The weight of the adversarial loss in training. 0 gives the paper's clean attributes."""
    lambda_reg: float = Field(3.0, ge=0)
    """The weight of the L1 loss in training, times CLIP's similarity of a text pair."""
    train_cases: int = Field(1000, ge=1, le=1_000_000)
    """How many samples to train on, for one epoch."""
    train_images: Path | None = None
    """Labelled real images to invert and train on, in place of samples."""
    train_batch: int = Field(1, ge=1)
    """Samples in each update."""
    train_optimizer: Literal["sgd", "adam"] = "sgd"
    """The optimiser of the attribute functions."""
    train_lr: float = Field(0.5, gt=0)
    """Its learning rate."""
    clip: str = Field(
        "timm/vit_base_patch16_clip_224.openai@977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d",
        pattern="^[^@]+@[0-9a-f]{40}$",
    )
    """The open_clip model that reads text pairs, as hub-id@commit."""
    clip_folder: Path | None = None
    """A folder to load that model from instead."""
    clip_size: int | None = Field(None, ge=16, le=1024)
    """The side at which CLIP sees images. None is the side that it was trained at."""
    lpips_weights: Path | None = None
    """A folder with LPIPS's weight files for the rule, in place of downloading them."""

    @field_validator("attributes")
    @classmethod
    def _are_pairs_or_transforms(cls, attributes: tuple[str, ...]) -> tuple[str, ...]:
        for attribute in attributes:
            texts = {text.strip() for text in attribute.split(ARROW)} - {""}
            if ARROW not in attribute and attribute not in TRANSFORMS:
                raise unknown("image transform (a text pair is 'a -> b')", attribute, TRANSFORMS)
            if ARROW in attribute and (len(texts), attribute.count(ARROW)) != (2, 1):
                raise ValueError(f"{attribute!r} must be two different texts joined by {ARROW}")
        return attributes

    @property
    def reads_text(self) -> bool:
        return any(ARROW in attribute for attribute in self.attributes)

    def edited(self, timesteps: list[int], ruled: Mapping[str, Tensor] | None = None) -> list[int]:
        """Until the rule has been applied, every step that it might choose."""
        cleanest = int(ruled["t_edit"]) if ruled and self.t_edit == RULE else self.t_edit
        noisiest = timesteps[0] if self.t_start is None else self.t_start
        return [t for t in timesteps if noisiest >= t >= (0 if cleanest == "lpips" else cleanest)]

    def targets(self, cases: Batch, context: Context) -> Tensor:
        """What the functions are told to aim at. Untargeted, that is the victim's runner-up."""
        if not self.embed_target:
            return cases.source  # They ignore it.
        return cases.aim(context.victim(cases.clean)) if cases.target is None else cases.target

    def new_functions(self, like: Features, context: Context) -> nn.ModuleList:
        classes = len(context.classes) if self.embed_target else 0
        functions = (AttributeFunction(like, classes, self.relative) for _ in self.attributes)
        return nn.ModuleList(functions).to(context.device)

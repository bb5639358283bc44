"""Compare unrestricted adversarial attacks across defenses and metrics.

`run` produces a table. The other names are what plugins are written with. Each is imported on
first use, so that listing and cached runs never pay for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import run as run
    from .cases.batch import Batch as Batch
    from .cases.stopping import Stopping as Stopping
    from .data.images import read_image as read_image
    from .data.listing import Listed as Listed
    from .data.listing import read_listing as read_listing
    from .data.tensors import rounded as rounded
    from .data.tensors import to_floats as to_floats
    from .data.tensors import to_pixels as to_pixels
    from .errors import BenchError as BenchError
    from .errors import UnsupportedError as UnsupportedError
    from .errors import unknown as unknown
    from .models.classifier import load_classifier as load_classifier
    from .models.clip import Clip as Clip
    from .models.context import Context as Context
    from .models.context import TrainingContext as TrainingContext
    from .models.diffusion import Diffusion as Diffusion
    from .models.diffusion import to_image as to_image
    from .models.diffusion import to_sample as to_sample
    from .models.files import CLIP_FILES as CLIP_FILES
    from .models.files import download as download
    from .models.gan import GAN_LATENT as GAN_LATENT
    from .models.unet import Features as Features
    from .output.frame import IncompleteRunError as IncompleteRunError
    from .output.frame import Table as Table
    from .plugins.attack import Attack as Attack
    from .plugins.attack import Output as Output
    from .plugins.attack import Terms as Terms
    from .plugins.base import Preparation as Preparation
    from .plugins.base import Role as Role
    from .plugins.choice import Keyed as Keyed
    from .plugins.defense import Decision as Decision
    from .plugins.defense import Defended as Defended
    from .plugins.defense import Defense as Defense
    from .plugins.defense import Detector as Detector
    from .plugins.defense import Score as Score
    from .plugins.defense import Transform as Transform
    from .plugins.image_metric import Encode as Encode
    from .plugins.image_metric import Encoder as Encoder
    from .plugins.image_metric import ImageMetric as ImageMetric
    from .plugins.image_metric import Reference as Reference
    from .plugins.metric import Estimate as Estimate
    from .plugins.metric import Metric as Metric
    from .plugins.metric import Outcome as Outcome
    from .plugins.metric import Unavailable as Unavailable
    from .plugins.metric import proportion as proportion
    from .tasks.models import ClassifierSpec as ClassifierSpec
    from .tasks.schema import Task as Task

_EXPORTS = {
    "api": ["run"],
    "cases.batch": ["Batch"],
    "cases.stopping": ["Stopping"],
    "data.images": ["read_image"],
    "data.listing": ["Listed", "read_listing"],
    "data.tensors": ["rounded", "to_floats", "to_pixels"],
    "errors": ["BenchError", "UnsupportedError", "unknown"],
    "models.classifier": ["load_classifier"],
    "models.clip": ["Clip"],
    "models.context": ["Context", "TrainingContext"],
    "models.diffusion": ["Diffusion", "to_image", "to_sample"],
    "models.files": ["CLIP_FILES", "download"],
    "models.gan": ["GAN_LATENT"],
    "models.unet": ["Features"],
    "output.frame": ["IncompleteRunError", "Table"],
    "plugins.attack": ["Attack", "Output", "Terms"],
    "plugins.base": ["Preparation", "Role"],
    "plugins.choice": ["Keyed"],
    "plugins.defense": ["Decision", "Defended", "Defense", "Detector", "Score", "Transform"],
    "plugins.image_metric": ["Encode", "Encoder", "ImageMetric", "Reference"],
    "plugins.metric": ["Estimate", "Metric", "Outcome", "Unavailable", "proportion"],
    "tasks.models": ["ClassifierSpec"],
    "tasks.schema": ["Task"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __dir__() -> list[str]:
    return sorted(_HOMES)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

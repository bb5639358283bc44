"""The quality metrics of the two papers, LPIPS, and any other of pyiqa's by name."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from bench import Encoder, unknown

from ..per_image import PerImage
from .encoder import PyiqaEncoder
from .loading import configurations
from .vgg_lpips import VggLpips


class Pyiqa(PerImage):
    pyiqa_name: ClassVar[str]
    number_format = ".2f"
    made_for = 224

    weights: Path | None = None
    """A folder with pyiqa's weight files under their own names, in place of downloading them."""

    def encoder(self) -> Encoder:
        paired = self.pyiqa_name == "lpips"
        return PyiqaEncoder(name=self.pyiqa_name, weights=self.weights, full_reference=paired)


class Brisque(Pyiqa):
    """Distortion, from natural scene statistics. Lower is better."""

    pyiqa_name = "brisque"
    higher_is_better = False


class Nima(Pyiqa):
    """Predicted aesthetic rating, from 1 to 10."""

    pyiqa_name = "nima"


class TopiqNr(Pyiqa):
    """Predicted technical quality, from 0 to 1."""

    pyiqa_name = "topiq_nr"
    number_format = ".3f"


class TopiqIaa(Pyiqa):
    """Predicted aesthetic rating, from 1 to 10."""

    pyiqa_name = "topiq_iaa"


class Tres(Pyiqa):
    """Predicted technical quality, from 0 to 100."""

    pyiqa_name = "tres"


class Lpips(Pyiqa):
    """Perceptual distance from the clean image, in a network's features."""

    version = 2
    pyiqa_name = "lpips"
    higher_is_better = False
    number_format = ".3f"
    made_for = 64

    net: Literal["vgg", "alex"] | None = None
    """VGG16 by default. AlexNet comes through pyiqa, and is what `weights` are for."""

    @model_validator(mode="after")
    def _has_weights_only_for_alexnet(self) -> Self:
        if self.weights and self.net == "vgg":
            raise ValueError("`weights` are pyiqa's, for net=alex")
        return self

    @property
    def _on_alexnet(self) -> bool:
        return bool(self.net == "alex" or self.weights)

    def remark(self) -> str:
        return f"on {'AlexNet' if self._on_alexnet else 'VGG16'}, {super().remark()}"

    def encoder(self) -> Encoder:
        return super().encoder() if self._on_alexnet else VggLpips()


class ByName(Pyiqa):
    """Another metric of pyiqa: pyiqa:name=niqe."""

    number_format = ".4g"

    name: str
    """Its name in pyiqa.list_models()."""

    @model_validator(mode="after")
    def _scores_single_images(self) -> Self:
        of_sets = ("inception_score", "fid")
        known = [name for name in configurations() if not any(part in name for part in of_sets)]
        if self.name not in known:
            raise unknown("pyiqa metric", self.name, known)
        return self

    def direction(self) -> bool:
        return not configurations()[self.name].get("lower_better", False)

    def encoder(self) -> PyiqaEncoder:
        paired = configurations()[self.name]["metric_mode"] == "FR"
        return PyiqaEncoder(name=self.name, weights=self.weights, full_reference=paired)

"""The cache key of each part of a plan. docs/cache.md lists what they cover.

Training twice does not give the same tensors, so keys hold the hash of the weights themselves.
These functions are told the weights, and never make them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..keys import key_of
from ..plugins.choice import Choice
from ..store.entry import Entry
from .plan import DefendedVictim, ImageSet, Step, Training

ADAPTIVE_VERSION = 2
"""Raise it when attacks start to meet a defense in another way."""


@dataclass(frozen=True)
class Weights:
    """A training's result: a file that the task ships, or an entry of the cache."""

    source: Path | Entry
    digest: str


Trained = Mapping[Training, Weights]


def training_key(training: Training, trained: Trained) -> str:
    declared = training.plugin.description.preparation
    assert declared is not None
    recipes = [_recipe(images, trained) for images in training.teachers.values()]
    data = training.data and training.data.identity
    return key_of(declared.model_dump(), training.plugin.code, training.models, data, *recipes)


def images_key(images: ImageSet, trained: Trained, precision: str) -> str:
    runs_networks = images.attack.plugin.uses
    return key_of(images.cases.key, _recipe(images, trained), precision if runs_networks else None)


def defended_key(defended: DefendedVictim, trained: Trained, calibrating: int | None = None) -> str:
    """`calibrating` is the position of a detector whose scores are wanted without a threshold."""
    links = [_step(defense, trained) for defense in defended.defenses]
    # It holds what the thresholds come from, because recomputing them may change their last digit.
    calibration = defended.calibration.identity if defended.calibration else False
    if defended.chain.detects > 1:
        calibration = (calibration, "alarms in one unit")
    return key_of(
        defended.victim.key, links, calibration if calibrating is None else ("bare", calibrating)
    )


def encoder_key(metric: Choice) -> str:
    assert metric.description.encoder is not None
    return key_of(metric.description.encoder.model_dump(), metric.code)


def is_trained(steps: list[Step], trained: Trained) -> bool:
    """Whether the keys that these steps enter can be had yet."""
    return all(step.training in trained for step in steps if step.training)


def weights_of(step: Step, trained: Trained) -> Path | Entry | None:
    return trained[step.training].source if step.training else None


def _step(step: Step, trained: Trained) -> tuple[object, ...]:
    return step.plugin.identity, step.training and trained[step.training].digest, step.models


def _recipe(images: ImageSet, trained: Trained) -> str:
    """A hash of all that the images depend on, apart from the cases and the precision."""
    task = images.cases.task
    # Stopping at the margin is the usual rule. A baseline follows it through a parameter.
    stopping = (task.margin, task.effort) if task.effort == "budget" else task.margin
    return key_of(
        *_step(images.attack, trained),
        stopping if images.made_against else None,
        images.adapts_to and (defended_key(images.adapts_to, trained), ADAPTIVE_VERSION),
    )

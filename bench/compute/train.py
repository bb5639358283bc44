"""Runs one training to its end: a plugin's, a classifier's or a GAN's."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch

from ..errors import BenchError
from ..interface.base import Preparation
from ..interface.context import TrainingContext as TrainingContext
from ..models.classifier import load_classifier
from ..models.device import Hardware
from ..models.guard import Guard
from ..models.loaded import Models
from ..models.weights import Tensors, halved, pack as pack
from ..registry.blame import running
from ..store.entry import write_atomically
from ..tasks.models import ClassifierSpec
from ..training.adversarial import robust_accuracy, robust_config, train_robust
from ..training.checkpoint import Checkpoint as Checkpoint
from ..training.classifier import train_head as train_head
from ..training.dataset import Dataset, read_dataset as read_dataset, read_split as read_split
from ..training.fine_tuning import accuracy, fine_tune
from ..training.gan import CRITIC_BACKBONE as CRITIC_BACKBONE, train_gan as train_gan
from ..training.judge import train_judge as train_judge
from .memory import does_not_fit, is_out_of_memory


def prepare(
    label: str, preparation: Preparation, context: TrainingContext, models: Models
) -> Tensors:
    """If memory runs out, it goes on from its checkpoint with half the `batch_size`."""
    while context.batch_size:
        try:
            return _built(label, preparation, context, models)
        except BenchError as error:
            if not is_out_of_memory(error):
                raise
        context = replace(context, batch_size=context.batch_size // 2)
        torch.cuda.empty_cache()
    raise does_not_fit(f"One batch of {label}'s training")


def _built(
    label: str, preparation: Preparation, context: TrainingContext, models: Models
) -> Tensors:
    guard, subject = Guard.of(preparation), f"Training {label}"
    with running(subject), models.seeded(0), models.guarded(guard):
        built = preparation.build(context)
        if guard.harm():
            context.checkpoint.discard()
        guard.require_no_harm(subject)
    if not (isinstance(built, Mapping) and all(map(torch.is_tensor, built.values()))):
        raise BenchError(f"{subject} must return a dict of tensors, not {built!r:.80}.")
    tensors = halved(dict(built))
    if not all(torch.isfinite(tensor).all() for tensor in tensors.values()):
        context.checkpoint.discard()
        raise BenchError(f"{subject} diverged. Lower its learning rate.")
    return tensors


def train_network(
    spec: ClassifierSpec,
    file: Path,
    classes: int,
    data: tuple[Dataset, Dataset],
    epochs: int,
    levels: int | None,
    hardware: Hardware,
    checkpoint: Checkpoint,
) -> tuple[Tensors, dict[str, int]]:
    """Fine-tunes a network into a file, or given `levels` trains a robust one, and tests it."""
    fitted, held_out = data
    if levels:
        config, eps = robust_config(classes), levels / 255
        tensors = train_robust(config, spec.size, fitted, eps, epochs, hardware, checkpoint)
        write_atomically(file.with_name("config.json"), json.dumps(config).encode() + b"\n")
    else:
        tensors = fine_tune(spec, classes, fitted, epochs, hardware, checkpoint)
    write_atomically(file, pack(tensors))
    checkpoint.discard()
    test = robust_accuracy if levels else accuracy
    return tensors, test(load_classifier(spec), held_out, hardware)

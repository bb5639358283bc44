"""Trains a small robust classifier by FGSM from a random start (Wong, Rice and Kolter, 2020)."""

from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
import torchattacks
from torch import Tensor

from ..models.backbones import Preprocessing
from ..models.classifier import Classifier
from ..models.device import Hardware
from ..models.weights import Tensors, halved
from ..progress import tracked
from .checkpoint import Checkpoint
from .dataset import Dataset, shuffled_steps

_BATCH_SIZE = 128
_PEAK_LR = 0.2
_SHIFT = 2


def robust_config(classes: int) -> dict[str, Any]:
    """timm's config.json for a ResNet with one block in each of its four stages."""
    return {
        "architecture": "resnet18",
        "num_classes": classes,
        "model_args": {"layers": [1, 1, 1, 1], "channels": [64, 128, 256, 256]},
        "pretrained_cfg": {"mean": [0.5] * 3, "std": [0.25] * 3},
    }


def train_robust(
    config: dict[str, Any],
    size: int | None,
    data: Dataset,
    eps: float,
    epochs: int,
    hardware: Hardware,
    checkpoint: Checkpoint,
) -> Tensors:
    torch.manual_seed(0)
    backbone = timm.create_model(
        config["architecture"],
        num_classes=config["num_classes"],
        pretrained_cfg_overlay=config["pretrained_cfg"],
        zero_init_last=False,
        **config["model_args"],
    )
    steps_in = Preprocessing(size, **config["pretrained_cfg"])
    model = Classifier(backbone.to(memory_format=torch.channels_last), steps_in).to(hardware.device)
    optimizer = torch.optim.SGD(
        model.parameters(), 0, momentum=0.9, weight_decay=5e-4, nesterov=True
    )

    def loss(images: Tensor, labels: Tensor) -> Tensor:
        with hardware.autocast():
            return F.cross_entropy(model(images), labels)

    done = checkpoint.resume(model=model, sgd=optimizer)
    steps = shuffled_steps("Adversarial training", data, _BATCH_SIZE, epochs, done, hardware.device)
    for step, share, images, labels in steps:
        images = _augmented(images)

        # The first fifth is spent on clean images, which teach more for less than half the cost.
        radius = eps * float(np.interp(share, [0.2, 0.35], [0, 1]))
        if radius:
            model.requires_grad_(False)
            delta = torch.empty_like(images).uniform_(-radius, radius).requires_grad_()
            (gradient,) = torch.autograd.grad(loss(images + delta, labels), delta)
            delta = (delta.detach() + 1.25 * radius * gradient.sign()).clamp(-radius, radius)
            images = (images + delta).clamp(0, 1)
            model.requires_grad_()

        optimizer.param_groups[0]["lr"] = _PEAK_LR * float(
            np.interp(share, [0, 0.15, 1], [0.01, 1, 0])
        )
        optimizer.zero_grad()
        loss(images, labels).backward()
        optimizer.step()
        checkpoint.reached(step + 1)
    return halved(backbone.state_dict())


def robust_accuracy(model: Classifier, data: Dataset, hardware: Hardware) -> dict[str, int]:
    """How many images are labelled correctly when clean, and after PGD-20 at 8/255."""
    attack = torchattacks.PGD(model.to(hardware.device), eps=8 / 255, alpha=2 / 255, steps=20)
    torch.manual_seed(0)
    clean = robust = 0
    for rows in tracked("Testing with PGD-20", torch.arange(len(data)).split(_BATCH_SIZE)):
        images, labels = data.batch(rows, hardware.device)
        correct = model(images).argmax(1) == labels
        clean += int(correct.sum())
        robust += int((correct & (model(attack(images, labels)).argmax(1) == labels)).sum())
    return {"correct": clean, "correct_under_pgd20": robust, "n": len(data)}


def _augmented(images: Tensor) -> Tensor:
    """Half the images mirrored, and the whole batch shifted by a few pixels."""
    images[::2] = images[::2].flip(-1)
    size = images.shape[-1]
    top, left = torch.randint(2 * _SHIFT + 1, (2,)).tolist()
    return F.pad(images, [_SHIFT] * 4, mode="reflect")[..., top : top + size, left : left + size]

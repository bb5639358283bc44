"""Fine-tunes a whole pretrained network for a task's classes."""

import numpy as np
import torch
import torch.nn.functional as F

from ..models.backbones import load_backbone, untrained_backbone
from ..models.classifier import Classifier
from ..models.device import Hardware
from ..models.weights import Tensors
from ..progress import tracked
from ..tasks.models import ClassifierSpec
from .checkpoint import Checkpoint
from .dataset import Dataset, shuffled_steps

_BATCH_SIZE = 32
_PEAK_LR = 1e-4
# The last layer starts from nothing.
_NEW_LAYER_SPEED = 10


def fine_tune(
    spec: ClassifierSpec,
    classes: int,
    data: Dataset,
    epochs: int,
    hardware: Hardware,
    checkpoint: Checkpoint,
) -> Tensors:
    pretrained = load_backbone(spec.model_copy(update={"weights": None}))[0].state_dict()
    torch.manual_seed(0)
    model = Classifier(*untrained_backbone(spec, classes))
    own = model.backbone.state_dict()
    kept = {n: t for n, t in pretrained.items() if n in own and own[n].shape == t.shape}
    model.backbone.load_state_dict(own | kept)
    model.to(hardware.device).train()

    named = list(model.backbone.named_parameters())
    groups = [[p for name, p in named if (name in kept) == old] for old in (True, False)]
    optimizer = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=0.01)
    done = checkpoint.resume(model=model, adam=optimizer)
    steps = shuffled_steps("Fine-tuning", data, _BATCH_SIZE, epochs, done, hardware.device)
    for step, share, images, labels in steps:
        images[::2] = images[::2].flip(-1)
        rate = _PEAK_LR * float(np.interp(share, [0, 0.1, 1], [0.1, 1, 0]))
        for group, speed in zip(optimizer.param_groups, (1, _NEW_LAYER_SPEED), strict=True):
            group["lr"] = speed * rate
        with hardware.autocast():
            loss = F.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        checkpoint.reached(step + 1)
    state: Tensors = model.backbone.state_dict()
    return state


def accuracy(model: Classifier, data: Dataset, hardware: Hardware) -> dict[str, int]:
    model.to(hardware.device)
    batches = tracked("Testing", torch.arange(len(data)).split(_BATCH_SIZE))
    answers = (data.batch(rows, hardware.device) for rows in batches)
    correct = sum(int((model(images).argmax(1) == labels).sum()) for images, labels in answers)
    return {"correct": correct, "n": len(data)}

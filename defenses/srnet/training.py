"""Pretraining on random perturbations, then fine-tuning on the attacks' own images."""

import torch
import torch.nn.functional as F
from pydantic import BaseModel, Field
from torch import Tensor

from bench import Preparation, Role, TrainingContext, rounded

from .network import SrnetNetwork

_PAIRS = 16


class SrnetSettings(BaseModel, use_attribute_docstrings=True):
    attacks: tuple[str, ...] = Field(("pgd", "fgsm", "mifgsm"), min_length=1)
    """The attacks whose images it is fine-tuned on, made against the task's first victim."""
    train_cases: int = Field(128, ge=1, le=100_000)
    """How many training cases each of them attacks."""
    pretrain_steps: int = Field(300, ge=0)
    """Steps on 16 clean images and copies with random ±1 to ±8 levels."""
    finetune_steps: int = Field(1200, ge=1)
    """Steps on 16 attacked images and their own clean ones."""


class SrnetTraining(Preparation, SrnetSettings):
    def uses(self) -> set[Role]:
        return {"cases"}

    def taught_by(self) -> tuple[str, ...]:
        return self.attacks

    def build(self, context: TrainingContext) -> dict[str, Tensor]:
        clean, *attacked = (
            torch.cat(
                [cases.clean.cpu() for cases in context.batches(self.train_cases, 256, attack)]
            )
            for attack in (None, *self.attacks)
        )
        network = SrnetNetwork().to(context.device).to(memory_format=torch.channels_last)
        optimizer = torch.optim.Adamax(network.parameters(), weight_decay=2e-4)
        steps = self.pretrain_steps + self.finetune_steps
        for step in range(context.checkpoint.resume(network=network, adamax=optimizer), steps):
            # Seeded by step, so that a resumed run draws what an unbroken one would.
            random = torch.Generator().manual_seed(step)
            rows = torch.randint(len(clean), (_PAIRS,), generator=random)
            if step < self.pretrain_steps:
                changed = _perturbed(clean[rows], random)
            else:
                changed = torch.stack(
                    [attacked[(step + i) % len(attacked)][row] for i, row in enumerate(rows)]
                )
            # Each image meets its twin in the same batch, so content says nothing of the label.
            images = _turned(torch.cat([clean[rows], changed]), random).to(context.device)
            with context.autocast():
                odds = network(images)
            labels = torch.arange(2, device=context.device).repeat_interleave(_PAIRS).float()
            optimizer.param_groups[0]["lr"] = 1e-3 if step < 0.8 * steps else 1e-4
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(odds, labels).backward()
            optimizer.step()
            context.checkpoint.reached(step + 1)
            context.report((step + 1) / steps)
        return network.state_dict()


def _perturbed(images: Tensor, random: torch.Generator) -> Tensor:
    levels = torch.randint(1, 9, (len(images), 1, 1, 1), generator=random)
    return rounded(images + levels / 255 * torch.randn(images.shape, generator=random).sign())


def _turned(images: Tensor, random: torch.Generator) -> Tensor:
    """One of the square's eight symmetries, with the colour channels in a random order."""
    symmetry = int(torch.randint(8, (), generator=random))
    images = images[:, torch.randperm(3, generator=random)].rot90(symmetry % 4, (2, 3))
    return images.flip(3) if symmetry >= 4 else images

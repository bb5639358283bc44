"""Trains the class-conditional GAN: an AC-GAN with hinge losses and spectral normalisation."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ..keys import seed_of
from ..models.device import Hardware
from ..models.gan import GAN_LATENT, WIDTH, Gan, stage_widths
from ..models.weights import Tensors, halved
from ..progress import tracked
from .checkpoint import Checkpoint
from .dataset import Dataset

_BATCH_SIZE = 64


class Critic(nn.Module):
    """Gives how real an image looks, and its class logits."""

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for narrow, wide in pairwise([3, *reversed(stage_widths(size))]):
            self.features.append(spectral_norm(nn.Conv2d(narrow, wide, 4, stride=2, padding=1)))
            self.features.append(nn.LeakyReLU(0.2))
        self.realness = spectral_norm(nn.Linear(4 * 4 * WIDTH, 1))
        self.classify = nn.Linear(4 * 4 * WIDTH, classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        centred = (2 * images - 1).contiguous(memory_format=torch.channels_last)
        features = self.features(centred).flatten(1)
        return self.realness(features)[:, 0].float(), self.classify(features).float()


def train_gan(
    data: Dataset, classes: int, steps: int, seed: int, hardware: Hardware, checkpoint: Checkpoint
) -> Tensors:
    """The moving average of the generator's weights, as float16."""
    torch.manual_seed(seed)
    size, device = data.pixels.shape[1], hardware.device
    gan, critic = Gan(classes, size).to(device), Critic(classes, size).to(device)
    average = AveragedModel(gan, multi_avg_fn=get_ema_multi_avg_fn(1 - min(20 / steps, 1)))
    gan_optimizer = torch.optim.Adam(gan.parameters(), 4e-4, (0.5, 0.99), fused=True)
    critic_optimizer = torch.optim.Adam(critic.parameters(), 4e-4, (0.5, 0.99), fused=True)
    done = checkpoint.resume(
        gan=gan, critic=critic, average=average, on_gan=gan_optimizer, on_critic=critic_optimizer
    )
    for step in tracked("Training the GAN", range(done, steps)):
        # Seeded by step, so that a resumed run draws what an unbroken one would.
        torch.manual_seed(seed_of(seed, step))
        real, labels = data.batch(torch.randint(len(data), (_BATCH_SIZE,)), device)
        real[::2] = real[::2].flip(-1)

        with hardware.autocast():
            fake = gan(torch.randn(_BATCH_SIZE, GAN_LATENT).to(device), labels)
            realness, logits = critic.requires_grad_()(torch.cat([real, fake.detach()]))
        of_real, of_fake = realness.chunk(2)
        hinge = F.relu(1 - of_real).mean() + F.relu(1 + of_fake).mean()
        _descend(critic_optimizer, hinge + F.cross_entropy(logits[:_BATCH_SIZE], labels))

        with hardware.autocast():
            realness, logits = critic.requires_grad_(False)(fake)
        _descend(gan_optimizer, 0.3 * F.cross_entropy(logits, labels) - realness.mean())
        average.update_parameters(gan)
        checkpoint.reached(step + 1)

    # The averaged weights need batch statistics of their own.
    with torch.no_grad():
        for _ in range(min(steps, 100)):
            labels = torch.randint(classes, (4 * _BATCH_SIZE,)).to(device)
            average(torch.randn(len(labels), GAN_LATENT).to(device), labels)
    return halved(average.module.state_dict())


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

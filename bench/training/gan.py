"""Trains the class-conditional GAN, with hinge losses, on the clearest images of each class."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import parametrize
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ..keys import seed_of
from ..models.classifier import Classifier, load_classifier
from ..models.device import Hardware, keep_freed_memory
from ..models.gan import GAN_LATENT, Gan
from ..models.weights import Tensors, halved
from ..progress import tracked
from ..tasks.models import ClassifierSpec
from .checkpoint import Checkpoint
from .classifier import features_of, fit_logistic
from .critic import Critic, Views
from .dataset import Dataset

CRITIC_BACKBONE = ClassifierSpec(
    hub="timm/resnet18.a1_in1k", revision="491b427b45c94c7fb0e78b5474cc919aff584bbf"
)

_BATCH_SIZE = 32
_KEPT_SHARE = 0.3
# Latents are shrunk by this much, as in BigGAN's truncation: less variety, and clearer samples.
_TRUNCATION = 0.7


def train_gan(
    data: Dataset, classes: int, steps: int, seed: int, hardware: Hardware, checkpoint: Checkpoint
) -> Tensors:
    """The moving average of the generator's weights, as float16."""
    torch.manual_seed(seed)
    keep_freed_memory()
    size, device = data.pixels.shape[1], hardware.device
    backbone = CRITIC_BACKBONE.model_copy(update={"size": max(size, 64)})
    resnet = load_classifier(backbone, hardware.with_wide_range().dtype).to(device)
    clearest = _clearest(data, classes, resnet, hardware)
    examples, _ = data.batch(clearest[torch.randint(len(clearest), (256,))], device)
    views = Views(resnet, examples)

    gan, critic = Gan(classes, size).to(device), Critic(classes, views(examples[:1])).to(device)
    average = AveragedModel(gan, multi_avg_fn=get_ema_multi_avg_fn(1 - min(25 / steps, 1)))
    gan_optimizer = torch.optim.Adam(gan.parameters(), 1e-3, (0.0, 0.99), fused=True)
    critic_optimizer = torch.optim.Adam(critic.parameters(), 1e-3, (0.0, 0.99), fused=True)
    done = checkpoint.resume(
        gan=gan, critic=critic, average=average, on_gan=gan_optimizer, on_critic=critic_optimizer
    )
    for step in tracked("Training the GAN", range(done, steps)):
        # Seeded by step, so that a resumed run draws what an unbroken one would.
        torch.manual_seed(seed_of(seed, step))
        real, labels = data.batch(clearest[torch.randint(len(clearest), (_BATCH_SIZE,))], device)
        with hardware.autocast(), parametrize.cached():
            fake = gan(torch.randn(_BATCH_SIZE, GAN_LATENT).to(device), labels)
            of_real, of_fake = (critic(views(_moved(each)), labels) for each in (real, fake))

        # Both networks step on the same pass through the frozen one, which is most of the work.
        hinges = [
            F.relu(1 - r).mean() + F.relu(1 + f).mean()
            for r, f in zip(of_real, of_fake, strict=True)
        ]
        critic_optimizer.zero_grad()
        gan_optimizer.zero_grad()
        torch.stack(hinges).sum().backward(inputs=[*critic.parameters()], retain_graph=True)
        torch.stack([-each.mean() for each in of_fake]).sum().backward(inputs=[*gan.parameters()])
        critic_optimizer.step()
        gan_optimizer.step()
        average.update_parameters(gan)
        checkpoint.reached(step + 1)
    return _finished(average.module, classes, min(steps, 100), device)


def _clearest(data: Dataset, classes: int, resnet: Classifier, hardware: Hardware) -> Tensor:
    """The rows of each class that a linear head on the frozen features is surest of.

    A small generator draws those better than it draws all (DeVries et al., Instance Selection).
    """
    features = features_of(resnet, data, hardware)
    head = fit_logistic(features, data.labels, classes)
    doubt = F.cross_entropy(F.linear(features, **head), data.labels, reduction="none")
    ranked = doubt.argsort()
    by_class = (ranked[data.labels[ranked] == label] for label in range(classes))
    return torch.cat([rows[: max(round(_KEPT_SHARE * len(rows)), 100)] for rows in by_class])


def _moved(images: Tensor) -> Tensor:
    """Flips and shifts images, so that the generator cannot fit the frozen network's quirks."""
    size = images.shape[-1]
    reach = size // 8
    padded = F.pad(images, [reach] * 4, mode="reflect")
    corners = torch.randint(2 * reach + 1, (4, 2)).tolist()
    moved = torch.cat(
        [
            part[..., top : top + size, left : left + size]
            for part, (top, left) in zip(padded.chunk(4), corners, strict=True)
        ]
    )
    flipped = (torch.rand(len(images), 1, 1, 1) < 0.5).to(images.device)
    return torch.where(flipped, moved.flip(-1), moved)


@torch.no_grad()
def _finished(gan: torch.nn.Module, classes: int, batches: int, device: torch.device) -> Tensors:
    # The averaged weights need batch statistics of their own.
    for _ in range(batches):
        labels = torch.randint(classes, (256,)).to(device)
        gan(torch.randn(len(labels), GAN_LATENT).to(device), labels)
    tensors = gan.state_dict()
    return halved(tensors | {"start.weight": _TRUNCATION * tensors["start.weight"]})

"""GANs that were trained elsewhere: BigGAN-deep, and any that a factory builds."""

from importlib.util import find_spec
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import BenchError
from ..tasks.models import GanSpec
from .factory import from_factory
from .weights import load_state, read_state


class _BigGan(nn.Module):
    def __init__(self, config: Path, weights: Path, classes: int) -> None:
        super().__init__()
        if find_spec("pytorch_pretrained_biggan") is None:
            raise BenchError('BigGAN needs its package. In a clone, run: pip install ".[biggan]"')
        # Its own from_pretrained would unpickle anything, and accept missing weights.
        from pytorch_pretrained_biggan import BigGAN, BigGANConfig

        try:
            self.network = BigGAN(BigGANConfig.from_json_file(config))
        except (ValueError, TypeError, AttributeError) as error:
            raise BenchError(f"{config} is not BigGAN's config file: {error}.") from error
        if self.network.config.num_classes != classes:
            raise BenchError(f"{config} is not for the task's {classes} classes.")
        # Old releases of torch also saved each spectrally normalised weight.
        state = read_state(weights)
        for name in [name for name in state if f"{name}_orig" in state]:
            del state[name]
        load_state(self.network, state, weights)

    def forward(self, latents: Tensor, labels: Tensor) -> Tensor:
        one_hot = F.one_hot(labels, self.network.config.num_classes).float()
        # Latents are normal, and truncation 1 selects the batch statistics that go with that.
        samples: Tensor = self.network(latents, one_hot, 1.0)
        return (samples + 1) / 2


class _AtSize(nn.Module):
    def __init__(self, gan: nn.Module, size: int) -> None:
        super().__init__()
        self.gan, self.size = gan, size

    def forward(self, latents: Tensor, labels: Tensor) -> Tensor:
        images: Tensor = self.gan(latents, labels).float()
        if images.shape[-2:] != (self.size, self.size):
            images = F.interpolate(images, self.size, mode="bilinear", antialias=True)
        return images.clamp(0, 1)


def load_other_gan(spec: GanSpec, classes: int, size: int) -> nn.Module:
    if spec.factory:
        gan = from_factory(spec.factory, spec.weights)
    else:
        assert spec.biggan is not None
        assert spec.weights is not None
        gan = _BigGan(spec.biggan, spec.weights, classes)
    gan.eval().requires_grad_(False)
    _check(gan, spec)
    return _AtSize(gan, size).eval()


def _check(gan: nn.Module, spec: GanSpec) -> None:
    wanted = f"The GAN {spec.source} must map N × {spec.latent} latents and N classes to RGB images"
    try:
        images = gan(torch.randn(2, spec.latent), torch.zeros(2, dtype=torch.long))
        low, shape = float(images.min()), images.shape
    except (RuntimeError, TypeError, AttributeError, AssertionError) as error:
        raise BenchError(f"{wanted}. Check `latent`. It raised: {error}") from error
    # StyleGAN2 overshoots a little, but not as far as an image in [-1, 1] reaches.
    if len(shape) != 4 or shape[:2] != (2, 3) or low < -0.5:
        raise BenchError(f"{wanted} in [0, 1]. It gave shape {tuple(shape)}, from {low:.2f} up.")

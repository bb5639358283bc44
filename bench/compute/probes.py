"""Makes the probes of `bench audit`. Sizes are shares of the image's side, to suit any task."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms import functional as transforms

from ..data.images import Pixels, encode_png
from ..data.listing import Listed
from ..interface.batch import Batch
from ..keys import bytes_digest
from ..models.loaded import Models
from ..models.tensors import decode_batch, to_pixels
from ..models.weights import unpack
from ..store.entry import Record
from ..tasks.case import Case
from ..tasks.networks import Network
from ..training.judge import fingerprint

_EPS = 8 / 255
_PATCHES_ACROSS = 8


def make(
    probe: str,
    pairs: Sequence[tuple[Case, Case]],
    attacked: Sequence[Network],
    models: Models,
) -> list[tuple[Record, bytes]]:
    """A cache entry for each case, which is given with a case of another class.

    `attacked` is the victim, and then the others of its ensemble.
    """
    cases = Batch.of([case for case, _ in pairs], models.device)
    others = decode_batch((other.clean.payload() for _, other in pairs), models.device)
    networks = [models.classifier(model, exact=False) for model in attacked]
    images = to_pixels(_probe(probe, cases, others, networks))
    return [({"pixels": bytes_digest(image.tobytes())}, encode_png(image)) for image in images]


def unseen_rows(images: Sequence[Listed], heads: Collection[Path], size: int, n: int) -> list[int]:
    """The positions of up to n images, in a seeded order, that none of the heads was fitted on."""
    seen = {
        each for head in heads for each in unpack(head).get("fitted_on", torch.ones(0)).tolist()
    }
    order = torch.randperm(len(images), generator=torch.Generator().manual_seed(0)).tolist()
    return list(
        islice((row for row in order if fingerprint(images[row].pixels(size)) not in seen), n)
    )


def _probe(probe: str, cases: Batch, others: Tensor, networks: list[nn.Module]) -> Tensor:
    clean, side = cases.clean, cases.clean.shape[-1]
    match probe:
        case "pgd":
            start = _EPS * (cases.randn(*clean.shape[1:]) / 2**0.5).erf()  # Uniform in the ball.
            return _attacked(cases, networks[:1], start=start)
        case "mifgsm":
            return _attacked(cases, networks[:1], decay=1)
        case "fgsm":
            return _attacked(cases, networks[:1], steps=1)
        case "ensemble":
            return _attacked(cases, networks, decay=1)
        case "noise":
            return clean + _EPS * cases.randn(*clean.shape[1:])
        case "jpeg":
            return decode_batch(map(_jpeg, to_pixels(clean)), clean.device)
        case "colour":
            turns = (0.05 * cases.randn().sign()).tolist()
            turned = torch.stack(list(map(transforms.adjust_hue, clean, turns)))
            return turned * (1 + 0.1 * cases.randn(3, 1, 1).sign())
        case "other-class":
            return others
        case "blend":
            return torch.lerp(clean, others, 0.8)
        case "blur":
            return _blurred(clean)
        case "shuffled":
            return torch.stack(list(map(_shuffled, clean, cases.generators)))
        case "covered":
            covered, border = clean.clone(), max(round(0.1 * side), 1)
            covered[..., border:-border, border:-border] = 0.5
            return covered
        case "blur-then-pushed":
            return _attacked(replace(cases, clean=_blurred(clean), target=cases.source), networks)
    raise ValueError(probe)


def _attacked(
    cases: Batch,
    networks: list[nn.Module],
    steps: int = 10,
    decay: float = 0,
    start: Tensor | None = None,
) -> Tensor:
    """Signed gradient steps towards the cases' goals, on all the networks at once."""
    velocity = torch.zeros_like(cases.clean)
    change = velocity if start is None else start
    for _ in range(steps):
        images = (cases.clean + change).clamp(0, 1).requires_grad_()
        loss = torch.stack([cases.loss(network(images)) for network in networks]).sum()
        (gradient,) = torch.autograd.grad(loss, images)
        size = gradient.abs().mean((1, 2, 3), keepdim=True).clamp(min=1e-30)
        velocity = decay * velocity + gradient / size
        change = (change - _EPS / min(steps, 4) * velocity.sign()).clamp(-_EPS, _EPS)
    return cases.clean + change


def _jpeg(pixels: Pixels) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return file.getvalue()


def _blurred(images: Tensor) -> Tensor:
    """A Gaussian blur an eighth of the image wide, taken across and then down to be quick."""
    sigma = images.shape[-1] / 8
    width = 2 * int(3 * sigma) + 1
    across = transforms.gaussian_blur(images, [width, 1], sigma)
    blurred: Tensor = transforms.gaussian_blur(across, [1, width], sigma)
    return blurred


def _shuffled(image: Tensor, generator: torch.Generator) -> Tensor:
    """Shuffles a grid of patches. A strip too thin for another patch stays at the edge."""
    patch, shuffled = image.shape[-1] // _PATCHES_ACROSS, image.clone()
    spans = [slice(at * patch, (at + 1) * patch) for at in range(_PATCHES_ACROSS)]
    places = [(..., down, across) for down in spans for across in spans]
    for place, other in zip(places, torch.randperm(len(places), generator=generator), strict=True):
        shuffled[place] = image[places[other]]
    return shuffled

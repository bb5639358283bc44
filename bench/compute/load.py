"""Loads, identifies and times the models that the pipeline names."""

import time
from pathlib import Path

import torch

from ..data.images import encode_png as encode_png
from ..data.listing import ImageFile, pixels_of
from ..interface.context import Context as Context
from ..models import factory as factory, files as files, live as live
from ..models.device import Hardware as Hardware
from ..models.loaded import Models as Models
from ..models.weights import Tensors, unpack
from ..store.entry import Entry
from ..tasks.models import Pretrained
from ..tasks.networks import Network
from ..tasks.schema import Role


def gpus() -> list[str]:
    return [f"cuda:{index}" for index in range(torch.cuda.device_count())]


def png_of(file: ImageFile, size: int) -> bytes:
    return encode_png(pixels_of(file, size))


def trained_tensors(weights: Path | Entry | None, models: Models) -> Tensors:
    if weights is None:
        return {}
    tensors = unpack(weights.payload() if isinstance(weights, Entry) else weights)
    return {name: tensor.to(models.device) for name, tensor in tensors.items()}


def time_one_pass(role: Role, victim: Network, n: int, models: Models) -> float:
    """Seconds for one image's pass through a model, in a batch of n. It downloads nothing."""
    task = models.task
    if isinstance(model := victim if role == "victim" else task.models([role])[role], Pretrained):
        files.fetch(model, offline=True)
    context = Context(models, task, victim, [role])
    network = getattr(context, role)
    images = torch.rand(n, 3, task.size, task.size, device=context.device)
    classes = images.new_zeros(n, dtype=torch.long)
    for _ in ("warming up", "timed"):
        start = time.perf_counter()
        if role == "generator":
            output = network.given(classes).noise(network.start(images), 0)
        elif role == "gan":
            output = network(images.new_zeros(n, context.gan_latent), classes)
        else:
            output = network(images)
        output.sum().item()  # It waits for a GPU.
    return (time.perf_counter() - start) / n

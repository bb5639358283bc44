"""Puts pictures through an encoder, a few at a time, so that memory does not grow with them."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..data.images import Pixels, read_image
from ..data.picture import Picture
from ..errors import BenchError
from ..interface.encoder import Encode, Encoder
from ..models.device import true_float32
from ..models.randomness import seeded_globally
from ..models.tensors import to_floats
from ..models.weights import pack, unpack
from ..registry.blame import running
from ..store.entry import Record

_PIXELS_AT_ONCE = 4_000_000


class Encoded(NamedTuple):
    vectors: NDArray[np.float64]
    finite: list[bool]
    shortest_side: int


def load_encoder(label: str, encoder: Encoder, device: torch.device) -> Encode:
    subject, widths = f"The encoder of {label}", set()
    # Vectors from different runs are compared, so any random weights must be the same in each.
    with running(subject), seeded_globally(0, device):
        loaded = encoder.load(device)

    def checked(images: torch.Tensor, *clean: torch.Tensor) -> torch.Tensor:
        with running(subject):
            vectors = torch.as_tensor(loaded(images, *clean))
        n, shape = len(images), tuple(vectors.shape)
        widths.add(vectors.numel() / n)
        if (n > 1 and shape[:1] != (n,)) or not vectors.numel() or len(widths) > 1:
            raise BenchError(
                f"{subject} gave shape {shape} for {n} images. Give each image one number, or one "
                "vector of a fixed length."
            )
        return vectors

    return checked


def encode(
    encoder: Encode, pictures: Sequence[Picture], paired: bool, device: torch.device
) -> list[Record]:
    """Returns a record for each picture, with its vector and the length of its shorter side."""
    records = []
    for batch in _batches(_decoded(picture, paired) for picture in pictures):
        with torch.no_grad(), true_float32():
            vectors = encoder(
                *(to_floats(np.stack(images), device) for images in zip(*batch, strict=True))
            )
        side = min(batch[0][0].shape[:2])
        for vector in vectors.reshape(len(batch), -1).cpu().numpy().astype("<f4"):
            records.append({"vector": b64encode(vector.tobytes()).decode(), "side": side})
    return records


def unpacked(records: Sequence[Record]) -> Encoded:
    vectors = np.array([np.frombuffer(b64decode(each["vector"]), "<f4") for each in records], float)
    finite = np.isfinite(vectors.sum(1)).tolist()
    return Encoded(vectors, finite, min(record["side"] for record in records))


def pack_vectors(vectors: NDArray[np.float64], made_by: dict[str, object]) -> bytes:
    return pack({"vectors": torch.from_numpy(vectors).half()}, made_by)


def read_vectors(file: Path) -> NDArray[np.float64]:
    return unpack(file)["vectors"].double().numpy()


def _decoded(picture: Picture, paired: bool) -> list[Pixels]:
    image = read_image(picture.source())
    if not paired:
        return [image]
    assert picture.clean is not None
    clean = read_image(picture.clean.source())
    if clean.shape != image.shape:
        raise BenchError(
            f"{picture.source()!s:.300} and its counterpart differ in size. Resize one."
        )
    return [image, clean]


def _batches(decoded: Iterable[list[Pixels]]) -> Iterator[list[list[Pixels]]]:
    for (height, width, _), alike in groupby(decoded, lambda images: images[0].shape):
        while batch := list(islice(alike, max(_PIXELS_AT_ONCE // (height * width), 1))):
            yield batch

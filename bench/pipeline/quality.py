"""images → vectors → the figure of an image metric. `bench run` and `bench score` share it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import BenchError
from ..keys import key_of
from ..plugins.choice import Choice
from ..plugins.image_metric import Encode
from ..plugins.metric import Estimate, Unavailable, figure_from
from ..store.entry import Record
from ..store.ledger import look_up
from ..store.store import Store
from ..tasks.schema import Task
from .pictures import Picture, folder_pictures

if TYPE_CHECKING:
    import torch

    from ..plugins.image_metric import Vectors

FILES = "files"
"""The scope of pictures that come from users' folders."""


@dataclass(frozen=True)
class Quality:
    store: Store
    device_name: str
    batch_size: int
    task: Task | None = None
    _encoders: dict[str, Encode | BenchError] = field(default_factory=dict)

    def check(self, metric: Choice) -> None:
        """Raise now if a metric that was asked for by name lacks its package, weights or data."""
        if metric.by_name and metric.description.encoder:
            if metric.description.reference == "real":
                self._real(metric)
            self._encoder(metric)

    def figure(
        self, metric: Choice, pictures: Sequence[Picture], scope: str
    ) -> Estimate | Unavailable:
        """`scope` names the set that the pictures belong to, whose vectors are kept together."""
        described = metric.description
        if (described.paired or described.reference == "clean") and not all(
            p.clean for p in pictures
        ):
            return Unavailable("it needs the clean image that each one was made from")
        if not pictures:
            return Unavailable("there is no image to score")
        # In an order of their own, so that no figure depends on the order of files or cases.
        pictures = sorted(pictures, key=_pair_id)
        shelf = self.store.shelf("metrics", metric.identity, metric.label)
        try:
            name = key_of(
                _encoder_key(metric), self.real_digest(metric), list(map(_pair_id, pictures))
            )
            return figure_from(
                shelf.remember(name, lambda: asdict(self._summarise(metric, pictures, scope)))
            )
        except BenchError as error:
            if metric.by_name:
                raise
            return Unavailable(str(error).replace("\n", " ").removesuffix("."))

    def real_digest(self, metric: Choice) -> str | None:
        """The hash of the task's real images, for a metric that compares with them."""
        compares = metric.description.reference == "real"
        return self.store.content(self._real(metric)) if compares else None

    def vectors(
        self, metric: Choice, pictures: Sequence[Picture], scope: str
    ) -> tuple["Vectors", int]:
        """One row for each picture, and the shortest side among them."""
        from .encoding import encode, vectors_of

        paired = metric.description.paired

        def compute(batch: list[Picture]) -> list[Record]:
            return encode(self._encoder(metric), batch, paired, self._device)

        ids = [_pair_id(picture) if paired else picture.id for picture in pictures]
        shelf = self.store.shelf("features", key_of(_encoder_key(metric), scope), metric.label)
        wanted = dict(zip(ids, pictures, strict=True))
        records = look_up(shelf, wanted, compute, self.batch_size, f"Measuring {metric.label}")
        return vectors_of(records[id_] for id_ in ids), min(r["side"] for r in records.values())

    def _summarise(
        self, metric: Choice, pictures: Sequence[Picture], scope: str
    ) -> Estimate | Unavailable:
        import numpy as np

        plugin, notes = metric.plugin(), []
        vectors, side = self.vectors(metric, pictures, scope)
        finite = np.isfinite(vectors.sum(1))
        if not finite.any():
            return Unavailable("no image gave a finite value")
        if not finite.all():
            notes.append(
                f"{(~finite).sum()} of {len(finite)} images gave no finite value and are left out"
            )
        if side < plugin.made_for:
            notes.append(f"made for images of {plugin.made_for} px or more, and given {side} px")
        cleans = [p.clean for p, kept in zip(pictures, finite, strict=True) if kept and p.clean]
        reference = self._reference(metric, cleans, scope)
        figure: Estimate | Unavailable = plugin.summarise(vectors[finite], reference)
        if isinstance(figure, Unavailable):
            return figure
        if plugin.biased and plugin.images == "successes" and cleans:
            control = plugin.summarise(self.vectors(metric, cleans, scope)[0], reference)
            figure = replace(figure, control=control.value)
        return replace(figure, note="; ".join(notes) or None)

    def _reference(self, metric: Choice, cleans: Sequence[Picture], scope: str) -> "Vectors | None":
        from ..models.weights import unpack

        match metric.plugin().compared_with():
            case "real":
                return unpack(self._real(metric))["vectors"].double().numpy()
            case "clean":
                return self.vectors(metric, cleans, scope)[0]
            case Path() as folder:
                pictures = sorted(folder_pictures(folder, self.store).values(), key=_pair_id)
                return self.vectors(metric, pictures, FILES)[0]
        return None

    def _real(self, metric: Choice) -> Path:
        if self.task and (file := self.task.artifact(reference_file_name(metric))):
            return file
        raise BenchError(
            f"{metric.label} has no real images to compare with under this encoder. Add "
            "reference=DIR or reference=clean to it, or run `bench train reference`."
        )

    def _encoder(self, metric: Choice) -> Encode:
        """Loaded once. A failure is remembered too, so that a dead download is tried only once."""
        import torch

        key = _encoder_key(metric)
        if key not in self._encoders:
            try:
                with torch.random.fork_rng([]):
                    self._encoders[key] = metric.plugin().encoder().load(self._device)
            except BenchError as error:
                self._encoders[key] = error
        if isinstance(encoder := self._encoders[key], BenchError):
            raise encoder
        return encoder

    @cached_property
    def _device(self) -> "torch.device":
        from ..models.device import Hardware

        return Hardware.choose(self.device_name).device


def reference_file_name(metric: Choice) -> str:
    """What the real images' vectors are called in a task's `artifacts` folder."""
    return f"reference-{_encoder_key(metric)[:16]}.safetensors"


def _encoder_key(metric: Choice) -> str:
    assert metric.description.encoder is not None
    return key_of(metric.description.encoder.model_dump(), metric.code)


def _pair_id(picture: Picture) -> str:
    return f"{picture.id}-{picture.clean.id}" if picture.clean else picture.id

"""outcomes and images → figures. They are cached, since importing SciPy takes most of a second."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from .. import compute
from ..data.picture import Picture, named_pictures
from ..errors import BenchError
from ..keys import key_of
from ..plugins.choice import Choice
from ..records import Estimate, Figure, Outcome, Unavailable
from ..store.entry import Record
from ..store.ledger import look_up
from ..store.store import Store
from ..tasks.schema import Task
from .figures import measured, summarised
from .keys import encoder_key
from .machine import Machine
from .results import Images

if TYPE_CHECKING:
    from ..compute.encode import Encoded

FILES = "files"
"""The scope of pictures that come from users' folders."""


@dataclass(frozen=True)
class Measurer:
    task: Task | None
    """It supplies the real images that a metric may compare with. `bench score` has none."""
    store: Store
    machine: Machine

    def row(
        self,
        metrics: Sequence[Choice],
        images: Images,
        outcomes: Sequence[Outcome],
        sibling: Mapping[str, Figure] | None = None,
    ) -> dict[str, Figure]:
        """One row's figures. Those that no defense changes come from a `sibling` row, if given."""
        name = key_of([_as_key(outcome) for outcome in outcomes])

        def figure(metric: Choice) -> Figure:
            if not outcomes:
                return Unavailable("no case finished")
            if not metric.description.encoder:
                return self._remember(metric, name, lambda: measured(metric, outcomes))
            if (every_attempt := metric.description.of_images) and sibling:
                return sibling[metric.label]
            pictures = [
                Picture.stored(entry, case.clean if images.terms.paired else None)
                for (case, entry), outcome in zip(images.entries.items(), outcomes, strict=True)
                if outcome.success or (every_attempt and not outcome.forfeited)
            ]
            return self.pictures(metric, pictures, images.key)

        return {metric.label: figure(metric) for metric in metrics}

    def pictures(self, metric: Choice, pictures: Sequence[Picture], scope: str) -> Figure:
        """An image metric's figure. `scope` names the set whose vectors are stored together."""
        needs_clean = metric.description.paired or metric.description.reference == "clean"
        if needs_clean and not all(picture.clean for picture in pictures):
            return Unavailable("it needs the clean image that each one was made from")
        if not pictures:
            return Unavailable("there is no image to score")
        # In an order of their own, so that no figure depends on the order of files or cases.
        pictures = sorted(pictures, key=lambda picture: picture.pair_id)
        try:
            real, ids = real_vectors_file(metric, self.task), [p.pair_id for p in pictures]
            name = key_of(encoder_key(metric), real and self.store.content(real), ids)
            if metric.description.reference == "folder":
                # Figures that were stored under the bare name counted each image's twin.
                name = key_of(name, "without twins")
            return self._remember(metric, name, lambda: self._summarise(metric, pictures, scope))
        except BenchError as error:
            if metric.by_name:
                raise
            return Unavailable(str(error).replace("\n", " ").removesuffix("."))

    def vectors(
        self, metric: Choice, pictures: Sequence[Picture], scope: str, clean: bool = False
    ) -> "Encoded":
        """`clean` images are the same for every attack, so all scopes share their vectors."""
        machine, paired = self.machine, metric.description.paired

        def encode(batch: list[Picture]) -> list[Record]:
            encoder, device = machine.encoder(metric), machine.hardware().device
            return compute.memory.in_halves(
                lambda part: compute.encode.encode(encoder, part, paired, device), batch
            )

        ids = [picture.pair_id if paired else picture.id for picture in pictures]
        shared = [["clean", self.task.name, str(self.task.path)]] if clean and self.task else []
        *others, shelf = (
            self.store.shelf("features", key_of(encoder_key(metric), each), metric.label)
            for each in (scope, *shared)
        )
        title = f"Measuring {metric.label}"
        return compute.encode.unpacked(
            look_up(shelf, ids, pictures, encode, machine.batch_size, title, also=others)
        )

    def _remember(self, metric: Choice, name: str, measure: Callable[[], Figure]) -> Figure:
        shelf = self.store.shelf("metrics", metric.identity, metric.label)
        record = shelf.remember(name, lambda: asdict(measure()))
        return Unavailable(**record) if "reason" in record else Estimate(**record)

    def _summarise(self, metric: Choice, pictures: Sequence[Picture], scope: str) -> Figure:
        # Imported here because a fully cached run does not need NumPy.
        from .twins import twins_among

        plugin, notes = metric.plugin(), []
        against_clean = plugin.compared_with() == "clean"
        # The control's images are the clean ones, and need no vectors of their own.
        same = takewhile(lambda p: p.clean and p.source() == p.clean.source(), pictures)
        unchanged = [picture.clean for picture in same if picture.clean] if against_clean else []
        is_control = len(unchanged) == len(pictures)
        vectors, finite, side = self.vectors(
            metric, unchanged if is_control else pictures, scope, clean=is_control
        )
        if not any(finite):
            return Unavailable("no image gave a finite value")
        if lost := finite.count(False):
            notes.append(f"{lost} of {len(finite)} images gave no finite value and are left out")
        if side < plugin.made_for:
            notes.append(f"made for images of {plugin.made_for} px or more, and given {side} px")
        pictures, twins = list(compress(pictures, finite)), []
        cleans = [picture.clean for picture in pictures if picture.clean]

        real = real_vectors_file(metric, self.task)
        reference = compute.encode.read_vectors(real) if real else None
        if isinstance(folder := plugin.compared_with(), Path):
            others = sorted((p for _, p in named_pictures(folder, self.store)), key=lambda p: p.id)
            reference = self.vectors(metric, others, FILES).vectors
            twins = twins_among(others, pictures, self.store)
        elif against_clean:
            reference = self.vectors(metric, cleans, scope, clean=True).vectors
        figure = summarised(metric, vectors[finite], reference, twins)
        if isinstance(figure, Unavailable):
            return figure
        if plugin.biased and plugin.images == "successes" and cleans:
            control = self.vectors(metric, cleans, scope, clean=True).vectors
            of_control = summarised(metric, control, reference)
            figure = replace(figure, control=getattr(of_control, "value", None))
        return replace(figure, note="; ".join(filter(None, [*notes, figure.note])) or None)


def _as_key(outcome: Outcome) -> dict[str, object]:
    """Leaves out a lead that was not asked for, so that it changes no other figure's key."""
    return {k: v for k, v in vars(outcome).items() if k != "lead" or v is not None}


def shipped_name(metric: Choice) -> str:
    """What the real images' vectors are called in a task's `artifacts` folder."""
    return f"reference-{encoder_key(metric)[:16]}.safetensors"


def real_vectors_file(metric: Choice, task: Task | None) -> Path | None:
    """The vectors of the task's real images, for a metric that compares with them."""
    if metric.description.reference != "real":
        return None
    if task and (file := task.artifact(shipped_name(metric))):
        return file
    raise BenchError(
        f"{metric.label} has no real images to compare with under this encoder. Add "
        "reference=DIR or reference=clean to it, or run `bench train reference`."
    )

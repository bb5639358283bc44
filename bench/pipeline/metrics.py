"""outcomes and images → figures. They are cached, since importing SciPy takes most of a second."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from .. import compute
from ..data.picture import Picture, folder_pictures
from ..errors import BenchError
from ..keys import key_of
from ..plugins.choice import Choice
from ..records import Figure, Outcome, Unavailable, figure_from
from ..store.entry import Record
from ..store.ledger import look_up
from ..store.store import Store
from ..tasks.schema import Task
from .keys import encoder_key
from .machine import Machine
from .results import Images

if TYPE_CHECKING:
    from ..interface.image_metric import Vectors

FILES = "files"
"""The scope of pictures that come from users' folders."""


def measure(
    metrics: Sequence[Choice],
    images: Images,
    outcomes: Sequence[Outcome],
    task: Task,
    store: Store,
    machine: Machine,
    sibling: Mapping[str, Figure] | None = None,
) -> dict[str, Figure]:
    """One row's figures. Those that no defense changes come from a `sibling` row, if given."""
    name = key_of([vars(outcome) for outcome in outcomes])

    def figure(metric: Choice) -> Figure:
        if not outcomes:
            return Unavailable("no case finished")
        if not metric.description.encoder:
            shelf = store.shelf("metrics", metric.identity, metric.label)
            return figure_from(
                shelf.remember(name, lambda: asdict(metric.plugin().measure(outcomes)))
            )
        if (every_attempt := metric.description.of_images) and sibling:
            return sibling[metric.label]
        pictures = [
            Picture.stored(entry, case.clean if images.terms.paired else None)
            for (case, entry), outcome in zip(images.entries.items(), outcomes, strict=True)
            if outcome.success or (every_attempt and not outcome.forfeited)
        ]
        return measure_pictures(metric, pictures, images.key, task, store, machine)

    return {metric.label: figure(metric) for metric in metrics}


def measure_pictures(
    metric: Choice,
    pictures: Sequence[Picture],
    scope: str,
    task: Task | None,
    store: Store,
    machine: Machine,
) -> Figure:
    """`scope` names the set that the pictures belong to, whose vectors are kept together."""
    described = metric.description
    if (described.paired or described.reference == "clean") and not all(p.clean for p in pictures):
        return Unavailable("it needs the clean image that each one was made from")
    if not pictures:
        return Unavailable("there is no image to score")
    # In an order of their own, so that no figure depends on the order of files or cases.
    pictures = sorted(pictures, key=lambda picture: picture.pair_id)
    shelf = store.shelf("metrics", metric.identity, metric.label)
    try:
        real = real_vectors_file(metric, task)
        name = key_of(
            encoder_key(metric), real and store.content(real), [p.pair_id for p in pictures]
        )
        return figure_from(
            shelf.remember(
                name, lambda: asdict(_summarise(metric, pictures, scope, real, store, machine))
            )
        )
    except BenchError as error:
        if metric.by_name:
            raise
        return Unavailable(str(error).replace("\n", " ").removesuffix("."))


def vectors_of(
    metric: Choice, pictures: Sequence[Picture], scope: str, store: Store, machine: Machine
) -> tuple["Vectors", int]:
    """One vector for each picture, and the length of the shortest side among them."""
    paired = metric.description.paired

    def encode(batch: list[Picture]) -> list[Record]:
        encoder, device = machine.encoder(metric), machine.hardware().device
        return compute.encode.encode(encoder, batch, paired, device)

    ids = [picture.pair_id if paired else picture.id for picture in pictures]
    shelf = store.shelf("features", key_of(encoder_key(metric), scope), metric.label)
    wanted = dict(zip(ids, pictures, strict=True))
    records = look_up(shelf, wanted, encode, machine.batch_size, f"Measuring {metric.label}")
    vectors = compute.encode.vectors_of(records[id_] for id_ in ids)
    return vectors, min(record["side"] for record in records.values())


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


def _summarise(
    metric: Choice,
    pictures: Sequence[Picture],
    scope: str,
    real: Path | None,
    store: Store,
    machine: Machine,
) -> Figure:
    plugin, notes = metric.plugin(), []
    vectors, side = vectors_of(metric, pictures, scope, store, machine)
    finite = compute.encode.finite_rows(vectors)
    if not any(finite):
        return Unavailable("no image gave a finite value")
    if left_out := finite.count(False):
        notes.append(f"{left_out} of {len(finite)} images gave no finite value and are left out")
    if side < plugin.made_for:
        notes.append(f"made for images of {plugin.made_for} px or more, and given {side} px")
    cleans = [p.clean for p, kept in zip(pictures, finite, strict=True) if kept and p.clean]

    reference = compute.encode.read_vectors(real) if real else None
    if isinstance(folder := plugin.compared_with(), Path):
        others = sorted(folder_pictures(folder, store).values(), key=lambda picture: picture.id)
        reference, _ = vectors_of(metric, others, FILES, store, machine)
    elif plugin.compared_with() == "clean":
        reference, _ = vectors_of(metric, cleans, scope, store, machine)
    figure: Figure = plugin.summarise(vectors[finite], reference)
    if isinstance(figure, Unavailable):
        return figure
    if plugin.biased and plugin.images == "successes" and cleans:
        control, _ = vectors_of(metric, cleans, scope, store, machine)
        figure = replace(figure, control=plugin.summarise(control, reference).value)
    return replace(figure, note="; ".join(notes) or None)

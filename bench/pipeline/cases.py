"""task → cases: samples of the task's generator, or labelled image files."""

from collections import defaultdict
from functools import cache, partial
from itertools import count
from pathlib import Path

from .. import compute
from ..data.listing import ImageFile, Listed, Listing, id_of, read_listing
from ..errors import BenchError
from ..keys import key_of
from ..progress import notify, progress, tracked
from ..store.entry import Entry
from ..store.shelf import Shelf
from ..store.store import Store
from ..tasks.case import TRAINING, Case, Origin, Stream, target_for
from ..tasks.classes import plain_name
from ..tasks.schema import LISTED, Task
from .machine import Machine
from .plan import CaseSet, LabelledFiles

CHECKED_CASES = 64
"""The most cases that a guard looks at."""

_VERSION = 1


def sampled_cases(
    task: Task, stream: Stream, n: int, generator: object, screeners: list[object]
) -> CaseSet:
    """`generator` and `screeners` are those models' identities."""
    screening = (key_of(screeners), task.confidence, task.source_indices)
    key = key_of(_VERSION, stream, task.classes, task.size, generator, screening)
    return CaseSet(task, stream, n, key)


def listed_cases(
    task: Task,
    stream: Stream,
    folder: Path,
    targets_listed: bool,
    rows: slice = slice(None),
    n: int | None = None,
) -> CaseSet:
    """Case i is the folder's i-th image. Each is keyed by its own files, not by its neighbours.

    Given `n`, a long list is read only as far as a run of n cases needs.
    """
    # One more than is needed shows whether the list goes on.
    first = n and max(n, CHECKED_CASES) + 1
    listing = read_listing(folder, task.classes, first, set(task.source_indices))
    if listing.first_index:
        notify(f"{folder} is laid out as for NIPS 2017, so 1 is taken from its labels and targets.")
    if listing.unlisted:
        notify(
            f"Not scoring {len(listing.unlisted)} files that its list does not name, "
            f"such as {listing.unlisted[0]}."
        )
    targeted = targets_listed and any(image.target is not None for image in listing.images)
    for image in listing.images:
        if targeted and image.target is None:
            raise BenchError(f"{image.where}: The target is blank. Give all of them or none.")
    if not (images := in_case_order(listing, task, isinstance(stream, int))[rows]):
        raise BenchError(f"{folder} holds too few images of the task's source classes.")
    if n and 1 < n < len(images) and len({image.label for image in images[:n]}) == 1:
        name = plain_name(task.classes[images[0].required_label])
        notify(f"The first {n} images of {folder} are all of one class, {name}.")
    key = key_of(_VERSION, LISTED, stream, task.classes, task.size)
    return CaseSet(task, stream, len(images), key, LabelledFiles(folder, images, targets_listed))


def in_case_order(listing: Listing, task: Task, scored: bool = True) -> list[Listed]:
    """The images of the source classes. Subfolders take turns, so that a few cases cover many."""
    sources = set(task.source_indices)
    images = [image for image in listing.images if image.required_label in sources]
    # Held-out data is split into alternate rows, and in turns each half would lack classes.
    if listing.in_subfolders and scored:
        turns: dict[int | None, count[int]] = defaultdict(count)
        images.sort(key=lambda image: next(turns[image.label]))
    return images


def stored_cases(cases: CaseSet, store: Store, precision: str) -> list[Case]:
    """The cases up to the first that the cache lacks."""
    if cases.files:
        return _from_files(cases, cases.files, store, read_missing=False)
    shelf, found = _sample_shelf(cases, store, precision), list[Case]()
    while (index := len(found)) < cases.n and (entry := shelf.get(str(index))):
        source, origin = entry.record["source"], Origin(entry.record["attempt"])
        target = target_for(cases.task, cases.stream, index, source)
        found.append(Case(cases.stream, index, source, target, entry, origin=origin))
    return found


def make_cases(cases: CaseSet, store: Store, machine: Machine) -> list[Case]:
    """All the cases. Those that the cache lacks are drawn or read, and stored."""
    while len(found := stored_cases(cases, store, machine.precision)) < cases.n:
        if cases.files:
            return _from_files(cases, cases.files, store, read_missing=True)
        _draw(cases, store, machine)
    return found


def shipped_name(cases: CaseSet) -> str:
    """The name of the artifact that holds the first samples ready-made."""
    return f"cases-{cases.key[:16]}.safetensors"


def lead_in_place(cases: CaseSet, case: int, store: Store, precision: str) -> tuple[Shelf, str]:
    """The shelf and name of a case's sample at the end of the generator's lead-in."""
    return _sample_shelf(cases, store, precision), f"{case}-lead-in"


def _sample_shelf(cases: CaseSet, store: Store, precision: str) -> Shelf:
    # Only training cases are drawn at the requested precision.
    key = key_of(cases.key, precision) if cases.stream == TRAINING else cases.key
    return store.shelf("cases", key, f"{cases.task.name}, seed {cases.stream}")


def _draw(cases: CaseSet, store: Store, machine: Machine) -> None:
    shelf = _sample_shelf(cases, store, machine.precision)
    task, models, done = cases.task, machine.models(cases.task), 0
    missing = [str(index) for index in range(cases.n) if not shelf.get(str(index))]
    shipped = compute.sample.read_cases(task.artifact(shipped_name(cases)))

    def draw(names: list[str]) -> None:
        nonlocal done
        ready = [shipped[index] for index in map(int, names) if index < len(shipped)]
        others = [index for index in map(int, names) if index >= len(shipped)]
        screen = partial(compute.sample.screen, task, models, cases.stream)
        for sample in (*ready, *compute.memory.in_halves(screen, others)):
            if sample.lead_in:
                lead_ins, name = lead_in_place(cases, sample.index, store, machine.precision)
                lead_ins.put(name, *sample.lead_in)
            record = {"attempt": sample.attempt, "source": sample.source}
            shelf.put(str(sample.index), record, sample.png)
            report(done := done + 1)

    with progress(f"Sampling {len(missing)} clean cases", len(missing)) as report:
        shelf.share_out(missing, machine.batch_size, draw)


def _from_files(
    cases: CaseSet, files: LabelledFiles, store: Store, read_missing: bool
) -> list[Case]:
    task, content, found = cases.task, cache(store.content), list[Case]()
    shelf = store.shelf("cases", key_of(_VERSION, LISTED, task.size), f"photos, {task.size} px")

    def entry_of(file: ImageFile) -> Entry | None:
        if (entry := shelf.get(name := id_of(file, content))) or not read_missing:
            return entry
        return shelf.put(name, {}, compute.load.png_of(file, task.size))

    images = files.images[: cases.n]
    for image in tracked(f"Reading {files.folder}", images) if read_missing else images:
        clean, mask = entry_of(image.file), entry_of(image.mask) if image.mask else None
        if not clean or (image.mask and not mask):
            break
        index, source, target = len(found), image.required_label, image.target
        if not files.targets_listed:
            target = target_for(task, cases.stream, index, source)
        origin = Origin(
            content=key_of(clean.checksum, mask and mask.checksum), file=str(image.file)
        )
        found.append(Case(cases.stream, index, source, target, clean, mask, origin))
    return found

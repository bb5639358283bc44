"""labelled images → cases."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from ..cases.case import Case, Stream, target_for
from ..data.listing import ImageFile, Listed, pixels_of, read_listing
from ..errors import BenchError
from ..keys import key_of
from ..output.progress import notify, tracked
from ..store.entry import Entry
from ..store.shelf import Shelf
from ..tasks.schema import LISTED
from .harness import Harness

_VERSION = 1


@dataclass(frozen=True)
class ListedCases:
    """Case i is the folder's i-th image. Each is keyed by its own files, not by its neighbours."""

    harness: Harness
    stream: Stream
    folder: Path
    targets_listed: bool
    rows: slice = field(default_factory=lambda: slice(None))

    @cached_property
    def key(self) -> str:
        task = self.harness.task
        return key_of(_VERSION, LISTED, self.stream, task.classes, task.size)

    @property
    def default_n(self) -> int:
        return len(self._images)

    def stored_prefix(self, n: int) -> list[Case]:
        if n > len(self._images):
            raise BenchError(f"{self.folder} holds {len(self._images)} cases, not {n}. Lower -n.")
        cases = []
        for index, image in enumerate(self._images[:n]):
            entries = [self._shelf.get(self._name(file)) for file in _files(image)]
            if not all(entries):
                break
            cases.append(self._case(index, image, *filter(None, entries)))
        return cases

    def first(self, n: int) -> list[Case]:
        from ..data.images import encode_png

        while len(cases := self.stored_prefix(n)) < n:
            for image in tracked(f"Reading {self.folder}", self._images[:n]):
                for file in _files(image):
                    if not self._shelf.get(self._name(file)):
                        pixels = pixels_of(file, self.harness.task.size)
                        self._shelf.put(self._name(file), {}, encode_png(pixels))
        return cases

    @cached_property
    def _images(self) -> list[Listed]:
        task = self.harness.task
        listing = read_listing(self.folder, task.classes)
        if listing.unlisted:
            notify(
                f"Not scoring {len(listing.unlisted)} files that labels.csv does not list, "
                f"such as {listing.unlisted[0]}."
            )
        targeted = self.targets_listed and any(i.target is not None for i in listing.images)
        for image in listing.images:
            if targeted and image.target is None:
                raise BenchError(f"{image.where}: The target is blank. Give all of them or none.")
        sources = set(task.source_indices)
        if images := [image for image in listing.images if image.required_label in sources][
            self.rows
        ]:
            return images
        raise BenchError(f"{self.folder} holds too few images of the task's source classes.")

    @cached_property
    def _name(self) -> Callable[[ImageFile], str]:
        content = cache(self.harness.store.content)
        return lambda f: content(f) if isinstance(f, Path) else key_of(content(f.file), f.row)

    @cached_property
    def _shelf(self) -> Shelf:
        size = self.harness.task.size
        return self.harness.store.shelf(
            "cases", key_of(_VERSION, LISTED, size), f"photos, {size} px"
        )

    def _case(self, index: int, image: Listed, clean: Entry, mask: Entry | None = None) -> Case:
        assert image.label is not None
        task = self.harness.task
        target = (
            image.target
            if self.targets_listed
            else target_for(task, self.stream, index, image.label)
        )
        content = key_of(clean.checksum, mask and mask.checksum)
        return Case(self.stream, index, 0, image.label, target, clean, mask, content)


def _files(image: Listed) -> list[ImageFile]:
    return [image.file, image.mask] if image.mask else [image.file]

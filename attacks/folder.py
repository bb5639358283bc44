"""Images that other code made."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

import bench
from bench import Attack, Batch, BenchError, Context, Listed, Output, Role, Task, Terms

_Numbers = Annotated[
    tuple[int, ...],
    BeforeValidator(lambda text: text.split(",") if isinstance(text, str) else text),
]


class Folder(Attack):
    """Scores images made elsewhere: folder:path=DIR."""

    path: Path
    """A folder, a pattern such as out/*_adv.png, or an array or Parquet file."""
    paired: bool | None = None
    """false scores the images on their own labels. true takes a file's rows as cases 0, 1, 2..."""
    cases: _Numbers | None = None
    """Each image's case, in order. By default a `case` column or the files' names give it."""

    _by_case: dict[int, Listed] | None = None

    def uses(self) -> set[Role]:
        return set()

    def terms(self, task: Task) -> Terms:
        listing = bench.read_listing(self.path, task.classes)
        if not (files := self._with_cases(listing.images)):
            # A blank `case` column is how --save marks images that were never paired.
            by_name = self.paired is not False and "case" not in listing.columns
            return Terms(
                paired=False,
                metered=False,
                doubt=_why_unpaired(listing.images[0], task.size),
                own_cases=self.path,
                paired_by_name=self.path if by_name else None,
            )
        if listing.images[0].name and self.path.is_file():
            raise BenchError(f"Give the folder of {self.path}, and call its list labels.csv.")
        if listing.unlisted:
            raise BenchError(
                f"{listing.unlisted[0]} has no case. List it in labels.csv, or move it."
            )
        stated = ("seed", "attempt", "label", "target")
        return Terms(
            metered=False,
            doubt=_why_altered(list(files.values()), task.size),
            made_for={
                case: {
                    name: value for name in stated if (value := getattr(image, name)) is not None
                }
                for case, image in files.items()
            },
            paired_by_name=self.path if self.cases else None,
        )

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        if self._by_case is None:
            self._by_case = self._with_cases(bench.read_listing(self.path, context.classes).images)
        for case, clean in zip(cases.index, cases.clean, strict=True):
            if not self._by_case:
                # Unpaired, the harness has made the folder's images into the cases.
                yield Output(case, clean)
            elif image := self._by_case.get(case):
                yield Output(case, bench.to_floats(image.pixels(context.size)[None])[0])
            else:
                yield Output(case, None)

    def _with_cases(self, images: list[Listed]) -> dict[int, Listed]:
        """Maps each case to its image. It is empty if the images are not paired."""
        if self.cases:
            if len(self.cases) != len(images):
                raise BenchError(f"{self.path} needs a case for each of {len(images)} images.")
            images = [replace(i, case=case) for i, case in zip(images, self.cases, strict=True)]
        if self.paired is False or all(image.case is None for image in images):
            return {}
        files: dict[int, Listed] = {}
        for image in images:
            if image.case is None or image.case < 0 or image.case in files:
                raise BenchError(f"{image.where}: Each row needs a case of its own, from 0 up.")
            files[image.case] = image
        return files


def _why_unpaired(first: Listed, size: int) -> str:
    width, height, _ = first.stored_as()
    scaled = f", and were scaled from {width}×{height} to {size}×{size}, which weakens an attack"
    return "its images are not this run's cases" + scaled * ((width, height) != (size, size))


def _why_altered(images: list[Listed], size: int) -> str | None:
    """Compression and resizing both undo much of an attack before it is scored."""
    formats: list[str] = []
    for image in images:
        width, height, lossy_format = image.stored_as()
        if (width, height) != (size, size):
            raise BenchError(
                f"The image {image.file} is {width}×{height}, and the task's are {size}×{size}. "
                "Resizing would weaken the attack. Make the images at the task's size, or set the "
                "task's `size` to theirs."
            )
        formats += filter(None, [lossy_format])
    if not formats:
        return None
    return f"{len(formats)} of its images are {formats[0]} files, whose compression weakens attacks"

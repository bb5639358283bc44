"""Images that other code made."""

from collections.abc import Iterator
from pathlib import Path

import bench
from bench import Attack, Batch, BenchError, Context, Listed, Output, Role, Task, Terms


class Folder(Attack):
    """Scores images made elsewhere: folder:path=DIR."""

    path: Path
    """A folder with a labels.csv. With a `case` column, it is paired with the run's cases."""

    _listed: dict[int, Listed] | None = None

    def uses(self) -> set[Role]:
        return set()

    def terms(self, task: Task) -> Terms:
        listing = bench.read_listing(self.path, task.classes)
        images = listing.images
        if all(image.case is None for image in images):
            return Terms(paired=False, metered=False, own_cases=self.path)
        if listing.unlisted:
            raise BenchError(
                f"{listing.unlisted[0]} has no case. List it in labels.csv, or move it."
            )
        made_for: dict[int, dict[str, int]] = {}
        for image in images:
            if image.case is None or image.case < 0 or image.case in made_for:
                raise BenchError(f"{image.where}: Each row needs a case of its own, from 0 up.")
            stated = {name: getattr(image, name) for name in ("seed", "attempt", "label", "target")}
            made_for[image.case] = {name: v for name, v in stated.items() if v is not None}
        return Terms(metered=False, made_for=made_for)

    def generate(self, cases: Batch, context: Context) -> Iterator[Output]:
        files = self._files(context)
        for case, clean in zip(cases.index, cases.clean, strict=True):
            if not files:
                # Unpaired, the harness has made the folder's images into the cases.
                yield Output(case, clean)
            elif case in files:
                yield Output(case, bench.to_floats(files[case].pixels(context.size)[None])[0])
            else:
                yield Output(case, None)

    def _files(self, context: Context) -> dict[int, Listed]:
        """The file of each case, listed once for all batches."""
        if self._listed is None:
            images = bench.read_listing(self.path, context.classes).images
            self._listed = {image.case: image for image in images if image.case is not None}
        return self._listed

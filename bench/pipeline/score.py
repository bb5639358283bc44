"""`bench score`: image metrics on a plain folder, with no task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ..data.picture import Picture, folder_pictures
from ..errors import BenchError
from ..plugins.catalog import Catalog
from ..plugins.choice import Choice, distinct
from ..records import Estimate, Unavailable
from ..store.store import Store
from .machine import Machine
from .metrics import FILES, Measurer


@dataclass(frozen=True)
class Scores:
    folder: Path
    n: int
    metrics: Sequence[Choice]
    figures: dict[str, Estimate | Unavailable]


def score(
    folder: Path, wanted: Sequence[str], reference: Path | None, store: Store, machine: Machine
) -> Scores:
    catalog = Catalog(None, store)
    chosen = [metric for spec in wanted for metric in _image_metrics(spec, catalog)]
    metrics = distinct(_against(metric, reference, catalog) for metric in chosen)
    pictures = folder_pictures(folder, store)
    paired = [metric for metric in metrics if metric.description.paired]
    scored = list(pictures.values())
    if paired and reference:
        try:
            scored = _with_counterparts(pictures, reference, store)
        except BenchError:
            if any(metric.by_name for metric in paired):
                raise
    figures = {m.label: Measurer(None, store, machine).pictures(m, scored, FILES) for m in metrics}
    return Scores(folder, len(scored), metrics, figures)


def _image_metrics(spec: str, catalog: Catalog) -> list[Choice]:
    if spec == "all":
        return [metric for metric in catalog.everything("metric") if metric.description.encoder]
    metric = catalog.choose("metric", spec)
    if not (metric.description.encoder and metric.description.of_images):
        raise BenchError(f"{spec} needs a victim. Use `bench run --attack folder:path=DIR`.")
    return [metric]


def _against(metric: Choice, reference: Path | None, catalog: Catalog) -> Choice:
    """The metric with --reference as its other set, unless it names a folder of its own."""
    described = metric.description
    if not (described.paired or described.reference in ("real", "clean")):
        return metric
    if reference is None and metric.by_name:
        raise BenchError(f"{metric.label} compares two folders. Add --reference DIR.")
    if reference is None or described.paired:
        return metric
    pointed = catalog.with_params(metric, {"reference": str(reference.absolute())})
    return replace(pointed, label=metric.label)


def _with_counterparts(
    pictures: dict[str, Picture], reference: Path, store: Store
) -> list[Picture]:
    """Each picture with the reference image of the same name, whatever its extension."""
    by_stem: dict[PurePosixPath, list[Picture]] = {}
    originals = folder_pictures(reference, store)
    for name, original in originals.items():
        by_stem.setdefault(PurePosixPath(name).with_suffix(""), []).append(original)
    paired = []
    for name, picture in pictures.items():
        alike = by_stem.get(PurePosixPath(name).with_suffix(""), [])
        matches = [originals[name]] if name in originals else alike
        if len(matches) != 1:
            raise BenchError(
                f"{reference} must hold one image named like {name}, and has {len(matches)}."
            )
        paired.append(replace(picture, clean=matches[0]))
    return paired

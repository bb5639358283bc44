"""`bench score`: image metrics on a plain folder, with no task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..data.names import Namesakes
from ..data.picture import Picture, named_pictures
from ..errors import BenchError
from ..plugins.catalog import Catalog
from ..plugins.choice import Choice, distinct
from ..records import Estimate, Unavailable
from ..store.store import Store
from .machine import Machine
from .metrics import FILES, Measurer
from .results import require_figures
from .twins import look_like_their_clean_ones


@dataclass(frozen=True)
class Scores:
    folder: Path
    n: int
    metrics: Sequence[Choice]
    figures: dict[str, Estimate | Unavailable]

    def require_named_metrics(self) -> None:
        require_figures([self.figures], [each.label for each in self.metrics if each.by_name])


def score(
    folder: Path, wanted: Sequence[str], reference: Path | None, store: Store, machine: Machine
) -> Scores:
    # The shell leaves a ~ in a quoted pattern as it is.
    folder, reference = folder.expanduser(), reference and reference.expanduser()
    catalog, wanted = Catalog(None, store), wanted or ("kid", "fid")
    chosen = [metric for spec in wanted for metric in _image_metrics(spec, catalog)]
    metrics = distinct(_against(metric, reference, catalog) for metric in chosen)
    named, measurer = named_pictures(folder, store), Measurer(None, store, machine)
    paired = twins = _with_counterparts(named, reference, metrics, store)
    # Two unrelated sets may both count 0.png, 1.png and so on.
    compares_sets = any(metric.description.reference for metric in metrics)
    if compares_sets and not look_like_their_clean_ones(paired, store):
        twins = [picture for _, picture in named]
    figures = {
        m.label: measurer.pictures(m, paired if m.description.paired else twins, FILES)
        for m in metrics
    }
    return Scores(folder, len(named), metrics, figures)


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
    named: list[tuple[str, Picture]], reference: Path | None, metrics: list[Choice], store: Store
) -> list[Picture]:
    """Each picture with the reference image of the same name, where there is one."""
    originals = Namesakes(named_pictures(reference, store) if reference else ())
    paired, required = [], any(m.by_name and m.description.paired for m in metrics)
    for name, picture in named:
        if len(matches := originals.of(name)) != 1 and required:
            raise BenchError(
                f"{reference} must hold one image named like {name}, and has {len(matches)}."
            )
        paired.append(replace(picture, clean=matches[0]) if len(matches) == 1 else picture)
    return paired

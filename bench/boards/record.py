"""From the rows of a run to a results file."""

from collections.abc import Sequence
from importlib.metadata import version

from ..keys import key_of
from ..pipeline.keys import Trained
from ..pipeline.plan import Job
from ..pipeline.results import Row
from ..plugins.choice import Choice
from ..registry import points
from .board import Entrant
from .result import Cell, MetricInfo, Protocol, Result, bits

CLASSES_ALWAYS_NAMED = 10


def record(
    entrant: Entrant,
    protocol: Protocol,
    job: Job,
    rows: Sequence[Row],
    metrics: Sequence[Choice],
    trained: Trained,
) -> Result:
    """The rows are the job's: they score one set of images in several places."""
    images, outcomes, classes = rows[0].images, rows[0].outcomes, job.images.cases.task.classes
    attack, control = job.images.attack, job.control if job.control is not job.images else None
    seen = {o.prediction for row in rows for o in row.outcomes} | {*range(CLASSES_ALWAYS_NAMED)}
    seen |= {c for o in outcomes for c in (o.source, o.target, *o.judged) if c is not None}
    return Result(
        format=1,
        **entrant._asdict(),
        control=control.attack.plugin.label if control else None,
        paired=images.terms.paired,
        unranked=rows[0].unranked_because,
        protocol=protocol,
        made_with={
            "hardware": [f"{each['device']}, {each['precision']}" for each in images.time()],
            "versions": [f"{name} {version(name)}" for name in _packages(attack.plugin)],
            "trained_weights": trained[attack.training].digest if attack.training else None,
        },
        metrics={metric.label: _info(metric) for metric in metrics},
        classes={index: name for index, name in enumerate(classes) if index in seen},
        attempt=[case.origin.attempt for case in images.entries],
        source=[outcome.source for outcome in outcomes],
        target=[outcome.target for outcome in outcomes],
        judged=[list(outcome.judged) for outcome in outcomes],
        valid=bits(outcome.valid for outcome in outcomes),
        pixels=key_of([entry.record["pixels"] for entry in images.entries.values()]),
        pictures=[],
        pictures_in_cache=images.key if job.images.cases.files else None,
        cells=[
            Cell(
                victim=row.victim,
                defense=row.defense.label,
                remarks=row.defense_remarks,
                signs=row.signs,
                white_box=row.white_box,
                prediction=[outcome.prediction for outcome in row.outcomes],
                rejected=bits(outcome.rejected for outcome in row.outcomes),
                success=bits(outcome.success for outcome in row.outcomes),
                figures=row.metrics,
            )
            for row in rows
        ],
    )


def _packages(attack: Choice) -> list[str]:
    own = [points.origin(attack.point)] if attack.point and attack.point.dist else []
    return list(dict.fromkeys(["uae-bench", *own, "torch", "diffusers", "timm"]))


def _info(metric: Choice) -> MetricInfo:
    shared = metric.description.model_dump(include=set(MetricInfo.model_fields))
    return MetricInfo(**shared, method=metric.description.remark)

"""A result in the two shapes that formats need: records for programs and a page for people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..pipeline.results import Results
from ..pipeline.scoring import Scores
from ..plugins.choice import Choice
from ..plugins.metric import Estimate, Unavailable
from .layout import run_page
from .page import Grid, Page, cell, figure_notes, methods


@dataclass(frozen=True)
class Line:
    heading: dict[str, object]
    figures: Mapping[str, Estimate | Unavailable]
    details: dict[str, object]
    """What only JSON has room for."""


@dataclass(frozen=True)
class Sheet:
    lines: list[Line]
    page: Page
    metrics: Sequence[Choice]

    def flat(self) -> list[dict[str, object]]:
        """Each metric as `kid`, `kid_low`, `kid_high` and `kid_n`, then the methods."""
        parts = {"": "value", "_low": "low", "_high": "high", "_n": "n"}
        return [
            line.heading
            | {
                name + suffix: getattr(figure, part, None)
                for name, figure in line.figures.items()
                for suffix, part in parts.items()
            }
            | {f"{name}_method": method for name, method in methods(self.metrics).items()}
            for line in self.lines
        ]


def run_sheet(results: Results) -> Sheet:
    lines = [
        Line(
            {
                "task": results.task.name,
                "seed": results.seed,
                "victim": row.victim,
                "attack": row.attack,
                "defense": row.defense.label,
                "adaptive": row.adaptive,
                "made_against": row.made_against,
                "n": len(row.outcomes),
                "generated": row.images.generated,
                "targeted": row.targeted,
                "paired": row.images.terms.paired,
                "ranked": row.ranked,
            },
            row.metrics,
            {
                "remarks": row.defense_remarks,
                "time": row.images.time(),
                "errors": [{"case": case, "error": why} for case, why in row.images.errors.items()],
            },
        )
        for row in results.rows
    ]
    return Sheet(lines, run_page(results), results.metrics)


def score_sheet(scores: Scores) -> Sheet:
    cells = [
        [m.label, cell(scores.figures[m.label], m.description.number_format, scores.n)]
        for m in scores.metrics
    ]
    page = Page(
        f"{scores.folder}, {scores.n} images, with 95% intervals",
        [Grid("", ["metric", "value"], cells, 1)],
        figure_notes(scores.metrics, [scores.figures]),
    )
    line = Line({"folder": str(scores.folder), "n": scores.n}, scores.figures, {})
    return Sheet([line], page, scores.metrics)

"""Lays out the figures of `bench score`."""

from ..pipeline.score import Scores
from .grid import Column, Grid, GridCell, Line, figure_notes
from .sheet import DataRow, Sheet, methods


def score_sheet(scores: Scores) -> Sheet:
    folder, n, figures, metrics = scores.folder, scores.n, scores.figures, scores.metrics
    lines = [
        Line([m.label], [GridCell.of(figures[m.label], m.description.number_format, n)])
        for m in metrics
    ]
    grid = Grid("", ["metric"], [Column("value")], [lines])
    notes = figure_notes(methods(metrics), figures.items())
    row = DataRow({"folder": str(folder), "n": n}, figures)
    return Sheet(f"{folder}, {n} images, with 95% intervals", [grid], notes, [row], metrics)

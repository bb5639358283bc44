"""Lays out the forecast of `--dry-run`."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from math import ceil

from ..pipeline.forecast import Work
from .grid import Column, Grid, GridCell, Line
from .sheet import DataRow, Sheet


def forecast_sheet(task: str, work: Sequence[Work], workers: int) -> Sheet:
    lines = [
        Line([w.step, w.basis], [GridCell(str(v)) for v in (w.cached, w.missing, _time(w.seconds))])
        for w in work
    ]
    grid = Grid("", ["step", "estimate"], list(map(Column, ("cached", "missing", "time"))), [lines])
    total = sum(each.seconds or 0 for each in work)
    note = f"In all, about {_time(total)} on one device"
    note += f", or {_time(total / workers)} on {workers}" * (workers > 1)
    note += ", plus what is unknown" * any(each.seconds is None for each in work)
    notes = [f"{note}. That leaves out image metrics, and new defenses on cached images."]
    return Sheet(f"{task}, dry run", [grid], notes, [DataRow(asdict(each)) for each in work])


def _time(seconds: float | None) -> str:
    return "?" if seconds is None else str(timedelta(seconds=ceil(seconds)))

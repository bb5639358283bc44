"""A dry run's forecast as a table."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from math import ceil

from ..pipeline.forecast import Work
from .page import Grid, Page
from .sheet import Line, Sheet


def forecast_sheet(task: str, work: Sequence[Work], workers: int) -> Sheet:
    rows = [
        [w.step, w.basis * bool(w.missing), str(w.cached), str(w.missing), _duration(w.seconds)]
        for w in work
    ]
    total = sum(each.seconds or 0 for each in work)
    note = f"In all, about {_duration(total)} on one device"
    note += f", or {_duration(total / workers)} on {workers}" * (workers > 1)
    note += ", plus what is unknown" * any(each.seconds is None for each in work)
    notes = [f"{note}. That leaves out image metrics, and new defenses on cached images."]
    grid = Grid("", ["step", "estimate", "cached", "missing", "time"], rows, 2)
    page = Page(f"{task}, dry run", [grid], notes)
    return Sheet([Line(asdict(each), {}, {}) for each in work], page, [])


def _duration(seconds: float | None) -> str:
    return "?" if seconds is None else str(timedelta(seconds=ceil(seconds)))

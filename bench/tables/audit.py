"""Lays out an audit of a task's judges, for `bench audit` and for boards."""

from .. import probes
from ..pipeline.audit import Audit
from .grid import Column, Grid, GridCell, Line, figure_notes
from .sheet import DataRow, Sheet

_PERCENT = ".1%"
_KINDS = {True: probes.INTACT, False: probes.RUINED}


def audit_sheet(task: str, audit: Audit) -> Sheet:
    rows = [
        DataRow(
            {"task": task, "probe": probe, "intact": intact}, {"validity": audit.validity(probe)}
        )
        for intact, kind in _KINDS.items()
        for probe in kind
    ]
    grid = audit_grid("", audit)
    return Sheet(f"{task}, {audit.n} images, with 95% intervals", [grid], grid.notes, rows)


def audit_grid(title: str, audit: Audit) -> Grid:
    def line(probe: str, intact: bool) -> Line:
        cell = GridCell.of(audit.validity(probe), _PERCENT, audit.n)
        return Line([probe, "all" if intact else "none"], [cell])

    blocks = [[line(probe, intact) for probe in kind] for intact, kind in _KINDS.items()]
    figures = (("validity", line.cells[0].figure) for block in blocks for line in block)
    notes = [error_rates(audit), *figure_notes({}, figures)]
    columns = [Column("Validity", _PERCENT)]
    return Grid(title, ["Probe", "Should keep"], columns, blocks, notes, "judges")


def error_rates(audit: Audit) -> str:
    clear = sum(audit.accepted[probes.CLEAN])
    rejected, accepted = (GridCell.of(audit.error_rate(i), _PERCENT, clear) for i in _KINDS)
    return (
        f"The judges keep {clear} of {audit.n} clean images. Among those, they reject {rejected} "
        f"of the intact probes and accept {accepted} of the ruined ones."
    )

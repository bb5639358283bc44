"""`bench.score` and `bench.audit`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..errors import BenchError
from ..pipeline import score as scoring
from ..pipeline.audit import audit_task
from ..pipeline.machine import Machine
from ..pipeline.planner import Planner
from ..store.store import Store
from ..tables.audit import audit_sheet
from ..tables.score import score_sheet
from ..tasks.load import load_task
from .arguments import names_of, path_of


def score(
    folder: str | Path,
    reference: str | Path | None = None,
    metric: str | Sequence[str] = (),
    *,
    device: str = "auto",
    batch_size: int | None = None,
    cache: str | Path | None = None,
) -> pd.DataFrame:
    """Measure a folder's images as `bench score` does. The table has one row."""
    machine = Machine(device, requested_batch_size=batch_size)
    scores = scoring.score(
        Path(folder), names_of(metric), path_of(reference), Store(cache), machine
    )
    scores.require_named_metrics()
    return pd.DataFrame(score_sheet(scores).flat())


def audit(
    task: str | Path = "cifar10",
    data: str | Path | None = None,
    n: int | None = None,
    *,
    device: str = "auto",
    precision: str = "auto",
    cache: str | Path | None = None,
) -> pd.DataFrame:
    """Measure the task's judges as `bench audit` does. The table has a row for each probe."""
    if n is not None and n < 1:
        raise BenchError(f"An audit needs at least one image, and n is {n}.")
    planner = Planner(load_task(task), Store(cache))
    result = audit_task(planner, path_of(data), n, Machine(device, precision))
    return pd.DataFrame(audit_sheet(planner.task.name, result).flat())

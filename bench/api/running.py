"""`bench.run`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from ..cluster import dispatch
from ..interface.attack import Attack
from ..interface.defense import Defense
from ..interface.metric import AnyMetric
from ..pipeline.request import Request
from ..plugins.choice import Keyed
from ..tables.frame import IncompleteRunError, Table
from ..tasks.networks import Ensemble

if TYPE_CHECKING:
    from torch import nn

Live = TypeVar("Live")
Wanted: TypeAlias = str | Live | Keyed[Live] | Sequence[str | Live | Keyed[Live]]


def run(
    attack: Wanted[Attack] = (),
    defense: Wanted[Defense] = (),
    metric: Wanted[AnyMetric] = (),
    victim: "Wanted[nn.Module | Ensemble]" = (),
    *,
    task: str | Path = "cifar10",
    n: int | None = None,
    seed: int = 0,
    fidelity: bool = True,
    adaptive: bool = False,
    transfer: bool = False,
    transfer_to: "Wanted[nn.Module | Ensemble]" = (),
    data: str | Path | None = None,
    save: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    cache: str | Path | None = None,
    compile: bool | None = None,
    slurm: bool = False,
    workers: int | None = None,
    sbatch: Mapping[str, str | int | bool] | None = None,
    dry_run: bool = False,
) -> Table:
    """Run as `bench run` does, and return the table. A live object may stand in for any name.

    Raises BenchError for a mistake, and IncompleteRunError if some cases ended in an error.
    """
    request = Request.checked(
        {name: value for name, value in locals().items() if name != "dry_run"}
    )
    if dry_run:
        return Table(dispatch.dry_run(request).flat())
    results = dispatch.run(request)
    table = Table.of(results)
    if crashes := results.crashes():
        raise IncompleteRunError(crashes, table)
    results.require_named_metrics()
    return table

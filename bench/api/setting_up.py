"""`bench.installed`, `bench.fetch` and `bench.check`: what comes before a run."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ..pipeline.fetch import fetch_all
from ..pipeline.machine import Machine
from ..pipeline.planner import Planner
from ..plugins.inventory import SECTIONS, items_of
from ..store.store import Store
from ..tasks.load import load_task
from .arguments import names_of, path_of


def installed(task: str | Path = "cifar10", *, cache: str | Path | None = None) -> pd.DataFrame:
    """List what `bench list` does. `parameters` maps each one's name to its help."""
    loaded, store = load_task(task), Store(cache)
    rows = [
        (section, item.name, item.summary, {n: p.help for n, p in item.parameters.items()})
        for section in SECTIONS
        for item in items_of(section, loaded, store)
    ]
    return pd.DataFrame(rows, columns=["section", "name", "summary", "parameters"])


def fetch(
    task: str | Path = "cifar10",
    attack: str | Sequence[str] = (),
    metric: str | Sequence[str] = (),
    victim: str | Sequence[str] = (),
    data: str | Sequence[str] = (),
    *,
    cache: str | Path | None = None,
) -> pd.DataFrame:
    """Download as `bench fetch` does. Each row's `problem` is empty, or says what is missing."""
    attacks, metrics, victims, sets = map(names_of, (attack, metric, victim, data))
    found = fetch_all(load_task(task), Store(cache), attacks, metrics, victims, [*map(Path, sets)])
    return pd.DataFrame(list(found), columns=["name", "problem"])


def check(
    name: str,
    task: str | Path = "cifar10",
    data: str | Path | None = None,
    *,
    device: str = "auto",
    cache: str | Path | None = None,
) -> pd.DataFrame:
    """Test a plugin as `bench check` does. Each row's `problem` is empty if it kept that rule."""
    # Imported here so that the other functions do not wait for torch.
    from ..checks.suites import check_plugin

    planner = Planner(load_task(task), Store(cache), path_of(data))
    return pd.DataFrame(map(asdict, check_plugin(name, planner, Machine(device, "float32"))))

"""Chooses where a run's work is done."""

import sys
from contextlib import redirect_stdout, suppress

from ..errors import BenchError
from ..pipeline import runner
from ..pipeline.fetch import fetch_for
from ..pipeline.forecast import forecast
from ..pipeline.machine import CACHE_ONLY, Machine, NotCachedError
from ..pipeline.request import Request, plan_run
from ..pipeline.results import Results
from ..pipeline.save import check_destination
from ..pipeline.stock import take_stock
from ..store.store import Store
from ..tables.forecast import forecast_sheet
from ..tables.sheet import Sheet
from .devices import attack_on, devices_of


def run(request: Request) -> Results:
    devices = devices_of(request.device)
    if not request.slurm and len(devices) == 1:
        return runner.run(request.on(devices[0]))
    named = (*request.attack, *request.defense, *request.metric, *request.victim)
    if not all(isinstance(item, str) for item in (*named, *request.transfer_to)):
        raise BenchError("A live object cannot go to other processes. Name it as file.py:Name.")
    return _on_slurm(request) if request.slurm else _on_devices(devices, request)


def dry_run(request: Request) -> Sheet:
    """What is cached and what is missing, and how long that would take."""
    devices, store = devices_of(request.device), Store(request.cache)
    with redirect_stdout(sys.stderr):
        plan = plan_run(request, store)
        machine = Machine(devices[0], request.precision, request.batch_size, compiles=False)
        work = list(forecast(plan, store, machine))
    return forecast_sheet(plan.task.name, work, request.shards if request.slurm else len(devices))


def _on_devices(devices: list[str], request: Request) -> Results:
    here = request.on(devices[0])
    return runner.run(here, attack_on(devices, request) if _fetch(here) else None)


def _on_slurm(request: Request) -> Results:
    """A login node is for reading the cache and downloading, and for nothing heavier."""
    with suppress(NotCachedError):
        return runner.run(request.on(CACHE_ONLY))
    here = request.on("cpu")
    _fetch(here)

    # Imported here because submitit is slow to import.
    from .slurm import run_on_slurm

    return runner.run(here, run_on_slurm(request))


def _fetch(request: Request) -> bool:
    """Checks the request and downloads for the workers. Returns whether any image is missing."""
    store = Store(request.cache)
    plan = plan_run(request, store)
    if request.save:
        check_destination(request.save)
    stock = take_stock(plan, store, request.precision)
    fetch_for(plan, stock, request.machine())
    return any(map(stock.lacks, plan.image_sets))

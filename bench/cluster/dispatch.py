"""Chooses where a run's work is done."""

from contextlib import suppress

from ..errors import BenchError
from ..pipeline import runner
from ..pipeline.fetch import fetch_for
from ..pipeline.machine import CACHE_ONLY, NotCachedError
from ..pipeline.request import Request, plan_run
from ..pipeline.results import Results
from ..pipeline.save import check_destination
from ..pipeline.stock import take_stock
from ..store.store import Store
from .devices import attack_on, devices_of


def run(request: Request) -> Results:
    devices = devices_of(request.device)
    if not request.slurm and len(devices) == 1:
        return runner.run(request.on(devices[0]))
    named = (*request.attack, *request.defense, *request.metric, *request.victim)
    if not all(isinstance(item, str) for item in (*named, *request.transfer_to)):
        raise BenchError("A live object cannot go to other processes. Name it as file.py:Name.")
    return _on_slurm(request) if request.slurm else _on_devices(devices, request)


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

"""Chooses where a run's work is done."""

from contextlib import suppress

from ..errors import NO_DEVICE, BenchError, NotCachedError
from ..pipeline import runner
from ..pipeline.request import Request
from ..pipeline.results import Results
from ..store.store import Store
from .devices import attack_on, devices_of


def run(request: Request) -> Results:
    devices = devices_of(request.device)
    if not request.slurm and len(devices) == 1:
        return runner.run(request.model_copy(update={"device": devices[0]}))
    named = (*request.attack, *request.defense, *request.metric, *request.victim)
    if not all(isinstance(item, str) for item in named):
        raise BenchError("A live object cannot go to other processes. Name it as file.py:Name.")
    return _on_slurm(request) if request.slurm else _on_devices(devices, request)


def _on_devices(devices: list[str], request: Request) -> Results:
    here = request.model_copy(update={"device": devices[0]})
    harness, quality, planned = runner.set_up(here)
    if not runner.lacks_images(planned):
        return runner.run(here)
    runner.fetch_for(harness, quality, planned)
    return runner.run(here, attack_on(devices, _for_workers(request)))


def _on_slurm(request: Request) -> Results:
    """A login node is for reading the cache and downloading, and for nothing heavier."""
    if request.device not in ("auto", "cpu", "cuda"):
        raise BenchError("Slurm gives each worker its device. Use --workers, and drop --device.")
    with suppress(NotCachedError):
        return runner.run(request.model_copy(update={"device": NO_DEVICE}))
    here = request.model_copy(update={"device": "cpu"})
    runner.fetch_for(*runner.set_up(here))

    from .slurm import run_on_slurm

    return runner.run(here, run_on_slurm(_for_workers(request)))


def _for_workers(request: Request) -> Request:
    """They must use this process's cache, whatever their own environment says."""
    return request.model_copy(update={"cache": Store(request.cache).folder})

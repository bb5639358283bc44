"""`bench leaderboard --run`, here, on several devices or on Slurm."""

from contextlib import suppress

from ..boards.request import BoardRequest
from ..pipeline.machine import CACHE_ONLY, NotCachedError
from ..store.store import Store
from .devices import attack_on, devices_of


def update_board(request: BoardRequest) -> list[str]:
    """Computes the results that are due. Returns the errors of those that could not be written."""
    if request.slurm:
        # Imported here because submitit is slow to import.
        from .slurm import run_on_slurm

        with suppress(NotCachedError):
            return request.on(CACHE_ONLY).update()
        run_on_slurm(request)  # Its last job writes the results.
        return []
    devices = devices_of(request.device)
    here = request.on(devices[0])
    if len(devices) > 1 and here.plan(Store(here.cache), here.machine()).jobs:
        attack_on(devices, request)
    return here.update()

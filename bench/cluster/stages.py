"""The parts of a run that other processes do. Any of them may be killed and started again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from ..pipeline import runner
from ..pipeline.attack import attack
from ..pipeline.plan import WORST_CASE
from ..pipeline.request import Request, plan_run
from ..pipeline.results import Images, Tally
from ..store.store import Store

Stage = Literal["prepare", "attack", "score"]


def run_stage(stage: Stage, request_json: str, shard: int = 0, shards: int = 1) -> Tally:
    request = Request.model_validate_json(request_json).model_copy(update={"save": None})
    if stage == "score":
        # This also generates whatever a worker left undone.
        images = [row.images for row in runner.run(request).rows if row.attack != WORST_CASE]
    else:
        images = runner.carried_out(lambda: _work(stage, request, slice(shard, None, shards)))
    return {each.key: (each.generated, each.errors) for each in images}


def _work(stage: Stage, request: Request, share: slice) -> list[Images]:
    store, machine = Store(request.cache), request.machine()
    stock = runner.get_ready(plan_run(request, store), store, machine)
    return [
        attack(planned, replace(found, cases=found.cases[share]), stock.trained, store, machine)
        for planned, found in stock.images.items()
        if stage == "attack"
    ]


def total(tallies: Iterable[Tally]) -> Tally:
    summed: dict[str, tuple[int, dict[int, str]]] = {}
    for key, (generated, errors) in (item for tally in tallies for item in tally.items()):
        before, known = summed.get(key, (0, {}))
        summed[key] = (before + generated, known | {int(c): why for c, why in errors.items()})
    return summed

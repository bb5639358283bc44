"""The parts of a run that other processes do. Any of them may be killed and started again."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ..errors import BenchError
from ..pipeline import runner
from ..pipeline.attack import attack
from ..pipeline.plan import WORST_CASE
from ..pipeline.request import Request, plan_run
from ..pipeline.results import Images, Tally
from ..store.store import Store

if TYPE_CHECKING:
    from ..boards.request import BoardRequest

Stage = Literal["prepare", "attack", "score"]


def run_stage(stage: Stage, request_json: str, shard: int = 0, shards: int = 1) -> Tally:
    """The last stage also generates whatever a worker left undone."""
    request, images = _parsed(request_json), list[Images]()
    if stage != "score":
        images = runner.carried_out(lambda: _work(stage, request, slice(shard, None, shards)))
    elif isinstance(request, Request):
        images = [row.images for row in runner.run(request).rows if row.attack != WORST_CASE]
    elif problems := request.update():
        raise BenchError("\n".join(problems))
    return {each.key: (each.generated, each.errors) for each in images}


def _parsed(request_json: str) -> "Request | BoardRequest":
    # Imported here so that a cached run does not wait for the boards' libraries.
    from ..boards.request import BoardRequest

    if "board" in json.loads(request_json):
        return BoardRequest.model_validate_json(request_json)
    return Request.model_validate_json(request_json).model_copy(update={"save": None})


def _work(stage: Stage, request: "Request | BoardRequest", share: slice) -> list[Images]:
    store, machine = Store(request.cache), request.machine()
    plan = (
        plan_run(request, store) if isinstance(request, Request) else request.plan(store, machine)
    )
    if not plan.jobs:
        return []
    stock = runner.get_ready(plan, store, machine)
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

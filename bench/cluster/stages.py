"""The parts of a run that other processes do. Any of them may be killed and started again."""

from collections.abc import Iterable
from typing import Literal

from ..pipeline import runner
from ..pipeline.harness import Tally
from ..pipeline.request import Request

Stage = Literal["prepare", "attack", "score"]


def run_stage(stage: Stage, request_json: str, shard: int = 0, shards: int = 1) -> Tally:
    request = Request.model_validate_json(request_json).model_copy(update={"save": None})
    if stage == "score":
        # This also generates whatever a worker left undone.
        images = [row.images for row in runner.run(request).rows]
    else:
        harness, quality, planned = runner.set_up(request, shard=(shard, shards))
        runner.get_ready(harness, quality, planned)
        for prepared in planned.untrained:
            prepared.digest()
        images = [job.step.run() for job in planned.jobs if stage == "attack"]
    return {each.key: (each.generated, each.errors) for each in images}


def total(tallies: Iterable[Tally]) -> Tally:
    summed: dict[str, tuple[int, dict[int, str]]] = {}
    for tally in tallies:
        for key, (generated, errors) in tally.items():
            before, known = summed.get(key, (0, {}))
            summed[key] = (before + generated, known | {int(c): why for c, why in errors.items()})
    return summed

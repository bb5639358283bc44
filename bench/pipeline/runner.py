"""One run, from its arguments to its table."""

from collections.abc import Iterator

from ..errors import BenchError
from ..output.save import check_destination, save_images
from ..plugins.metric import Outcome
from ..plugins.spec import Spec
from ..store.store import Store
from ..tasks.load import load_task
from .figures import measure
from .harness import Harness, Tally, Victim
from .held_out import check_disjoint
from .outcomes import judged, outcomes
from .pairing import check_pairing
from .plan import Plan, plan
from .quality import Quality
from .request import Request
from .results import Results, Row
from .sanity import check_victim


def run(request: Request, done_elsewhere: Tally | None = None) -> Results:
    """In this process. `bench.cluster` spreads a run over several."""
    harness, quality, planned = set_up(request, done_elsewhere)
    get_ready(harness, quality, planned)

    rows = list(rows_of(harness, quality, planned))
    victims = list(dict.fromkeys(row.victim for row in rows))
    rows.sort(key=lambda row: victims.index(row.victim))
    asked_for = {str(Spec.parse(metric)) for metric in request.metric if isinstance(metric, str)}
    results = Results(harness.task, request.seed, planned.metrics, rows, asked_for)
    if request.save:
        save_images(results, request.save)
    return results


def set_up(
    request: Request, done_elsewhere: Tally | None = None, shard: tuple[int, int] = (0, 1)
) -> tuple[Harness, Quality, Plan]:
    """Checks the request, and computes nothing."""
    task, store = load_task(request.task), Store(request.cache)
    if request.data and task.generator:
        raise BenchError(f"{task.name} trains and calibrates on its own samples. Drop --data.")
    harness = Harness(
        task,
        store,
        request.device,
        request.precision,
        request.batch_size,
        request.data,
        request.compile,
        shard,
        done_elsewhere or {},
    )
    planned = plan(harness, request)
    if request.save:
        check_destination(request.save)
    return harness, Quality(store, request.device, harness.batch_size, task), planned


def lacks_images(planned: Plan) -> bool:
    return any(job.step.needs() is not None for job in planned.jobs)


def fetch_for(harness: Harness, quality: Quality, planned: Plan) -> None:
    """Downloads what the missing images, and all scoring, need."""
    defended = [each for job in planned.jobs for each in job.scored_by]
    uses = {role for job in planned.jobs for role in job.step.needs() or ()}
    uses |= {role for each in defended for role in each.uses}
    harness.fetch(uses, [each.victim for each in defended])
    for metric in planned.metrics:
        quality.check(metric)
    for prepared in planned.untrained:
        prepared.choice.plugin().preparation().fetch()


def get_ready(harness: Harness, quality: Quality, planned: Plan) -> None:
    """Everything that may fail, the quickest first, so that no attack's hours are wasted."""
    if lacks_images(planned):
        fetch_for(harness, quality, planned)
    jobs = planned.jobs
    defended = [each for job in jobs for each in job.scored_by]
    victims = {each.victim.identity: each.victim for each in defended}
    links = (link for each in defended for link in each.chain.links)
    if harness.task.robust and any("robust" in link.description.step.uses for link in links):
        robust = harness.task.robust
        victims["robust"] = Victim("`robust`", str(harness.identity(robust)), robust)
    for victim in victims.values():
        check_victim(harness, victim, jobs[0].step.case_set)
    for job in jobs:
        check_pairing(job.step.attack, job.step.case_set.cases)
    if harness.data:
        check_disjoint(harness, jobs[0].step.case_set.cases)
    for job in jobs:
        job.step.prepare()


def rows_of(harness: Harness, quality: Quality, planned: Plan) -> Iterator[Row]:
    unattacked: dict[tuple[str | None, str], list[Outcome]] = {}
    for job in planned.jobs:
        step = job.step
        images = step.run()
        labels = judged(harness, images)
        given_victim = "victim" in step.attack.description.step.uses
        figures = None
        for defended in job.scored_by:
            place = defended.scorer.key
            if not given_victim:
                unattacked[step.attack.identity, place] = outcomes(images, labels, defended, [])
            scored = outcomes(images, labels, defended, unattacked.get((job.control, place), []))
            figures = measure(quality, planned.metrics, images, scored, figures)
            yield Row(
                victim=defended.victim.label,
                attack=step.attack.label,
                defense=defended.chain,
                adaptive=step.against is not None,
                made_against=step.victim.label if given_victim else None,
                images=images,
                outcomes=scored,
                metrics=figures,
            )

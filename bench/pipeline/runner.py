"""Carries out a plan, one stage after another. Each stage computes only what the cache lacks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ..registry.blame import running
from ..registry.spec import Spec
from ..store.entry import Record
from ..store.store import Store
from ..store.variant import OvertakenError
from .attack import attack
from .cases import make_cases
from .defense import defend
from .fetch import fetch_for
from .guards import check_disjoint, check_files, check_victim
from .machine import Machine
from .metrics import Measurer
from .plan import DefendedVictim, ImageSet, Plan
from .request import Request, plan_run
from .results import Images, Results, Row, Tally
from .save import check_destination, save_images
from .signs import signs_of_failure
from .stock import Stock, take_stock
from .training import train_all
from .verdicts import Scorer, judge_scorer, labels_of, outcomes, verdicts
from .worst_case import Scored, worst_case_rows, worst_of

Done = TypeVar("Done")


def run(request: Request, done_elsewhere: Tally | None = None) -> Results:
    """One run in this process. `bench.cluster` spreads a run over several."""
    return carried_out(lambda: _run(request, done_elsewhere))


def carried_out(work: Callable[[], Done]) -> Done:
    """Starts the work again whenever a run beside it turns out to have other inputs."""
    while True:
        with suppress(OvertakenError), running("A plugin", among_ours=True):
            return work()


def _run(request: Request, done_elsewhere: Tally | None) -> Results:
    store, machine = Store(request.cache), request.machine()
    plan = plan_run(request, store)
    if request.save:
        check_destination(request.save)
    stock = get_ready(plan, store, machine, done_elsewhere)
    rows = [row for job in run_jobs(plan, stock, store, machine) for row in job]
    rows += list(worst_case_rows(plan, rows, Measurer(plan.task, store, machine)))

    victims = list(dict.fromkeys(row.victim for row in rows))
    rows.sort(key=lambda row: victims.index(row.victim))
    asked_for = {str(Spec.parse(metric)) for metric in request.metric if isinstance(metric, str)}
    results = Results(plan.task, request.seed, plan.metrics, rows, asked_for)
    if request.save:
        save_images(results, request.save)
    return results


def get_ready(
    plan: Plan, store: Store, machine: Machine, done_elsewhere: Tally | None = None
) -> Stock:
    """Does all that comes before attacking, the quickest first, so that a mistake shows early."""
    stock = take_stock(plan, store, machine.precision, done_elsewhere)
    fetch_for(plan, stock, machine)
    cases = {
        planned: found if len(found) == planned.n else make_cases(planned, store, machine)
        for planned, found in stock.cases.items()
    }
    scored = plan.jobs[0].images.cases
    for victim in plan.victims:
        check_victim(victim, scored, cases[scored], store, machine)
    for images in plan.image_sets:
        check_files(images, cases[images.cases], plan.judges[0], store, machine)
    if plan.held_out_folder:
        check_disjoint(plan.held_out_folder, cases[scored], store, machine)
    if cases == stock.cases and stock.trained.keys() >= {*plan.trainings}:
        return stock
    train_all(plan.trainings, store, machine)
    return take_stock(plan, store, machine.precision, done_elsewhere)


def run_jobs(plan: Plan, stock: Stock, store: Store, machine: Machine) -> Iterator[list[Row]]:
    """Attacks, scores and measures. Yields each job's rows as soon as they are done."""
    task, trained, measurer = plan.task, stock.trained, Measurer(plan.task, store, machine)
    judges = [judge_scorer(judge, task, machine) for judge in plan.judges]
    leads = any(metric.description.reads_lead for metric in plan.metrics)
    scorers = {
        each: replace(defend(each, trained, store, machine), gives_leads=leads)
        for each in plan.defended
    }
    heard: dict[tuple[str, str], list[Record]] = {}

    def ask(scorer: Scorer, images: Images) -> list[Record]:
        if (key := (scorer.key, images.key)) not in heard:
            heard[key] = verdicts(scorer, images.key, images.entries, store, machine)
        return heard[key]

    def score(planned: ImageSet, control: ImageSet | None, defended: DefendedVictim) -> Scored:
        images, scorer, clean = stock.images[planned], scorers[defended], {}
        if twins := control and stock.images[control]:
            clean = dict(zip(twins.entries, ask(scorer, twins), strict=True))
        judged = [labels_of(ask(judge, images), task) for judge in judges]
        return images, outcomes(images, ask(scorer, images), judged, clean, leads)

    for job in plan.jobs:
        for planned in filter(None, (job.control, job.plain, job.images)):
            attack(planned, stock.images[planned], trained, store, machine)
        made = (job.images.attack.plugin.label, bool(job.images.adapts_to), job.images.made_against)
        rows, figures, rule = [], None, None if job.control is job.images else task.effort
        for defended in job.scored_by:
            (images, scored), signs = score(job.images, job.control, defended), []
            if job.plain:
                # An attacker who knows of the defense can still use the images made without that.
                plain = score(job.plain, job.control, defended)
                signs = list(signs_of_failure(images, scored, plain[1]))
                images, scored = worst_of([(images, scored), plain])
            figures = measurer.row(plan.metrics, images, scored, figures)
            victim, chain = defended.victim.label, defended.chain
            known = job.images.knows(defended.victim)
            rows.append(Row(victim, chain, *made, images, scored, figures, rule, signs, known))
        store.confirm(with_others=True)
        yield rows

"""One run, from its arguments to its table."""

from collections.abc import Sequence

from ..errors import BenchError
from ..output.save import check_destination, save_images
from ..plugins.base import Role
from ..plugins.choice import Choice, choose_all
from ..store.store import Store
from ..tasks.load import load_task
from ..tasks.schema import LISTED, UNTARGETED
from .case_set import CaseSet
from .figures import measure
from .harness import Harness, Victim
from .images import AttackStep
from .listed_cases import ListedCases
from .pairing import check_pairing
from .prepare import Prepared
from .request import MAX_CASES, Request
from .results import Results, Row
from .sampled_cases import SampledCases
from .verdicts import outcomes

CONTROL = "clean"
UNDEFENDED = "none"


def run(request: Request) -> Results:
    task, store = load_task(request.task), Store(request.cache)
    harness = Harness(task, store, request.device, request.precision, request.batch_size)
    victims = harness.victims(request.victim)
    attacks = choose_all("attack", [CONTROL, *request.attack], task, store)
    defenses = choose_all("defense", [UNDEFENDED, *request.defense], task, store)
    metrics = choose_all(
        "metric", [*_default_metrics(attacks, defenses), *request.metric], task, store
    )
    steps = _steps(harness, request, attacks, victims)
    if request.save:
        check_destination(request.save)

    # What can fail soonest comes first.
    _fetch_models(harness, steps, defenses, victims)
    for step in steps:
        check_pairing(step.attack, step.case_set.cases)
    for step in steps:
        step.prepare()

    rows = []
    for step in steps:
        images = step.run()
        for defense in defenses:
            scored = outcomes(harness, images, step.victim, defense)
            labels = (step.victim.label, step.attack.label, defense.label)
            rows.append(Row(*labels, images, scored, measure(store, metrics, scored)))
    results = Results(task, request.seed, metrics, rows)
    if request.save:
        save_images(results, request.save)
    return results


def _default_metrics(attacks: Sequence[Choice], defenses: Sequence[Choice]) -> list[str]:
    """Success, and whatever shows the cost of a defense or the quality of an attack's control."""
    own_controls = any(attack.description.terms.control for attack in attacks)
    return ["asr", "valid_asr", *["accuracy"] * (len(defenses) > 1), *["validity"] * own_controls]


def _steps(
    harness: Harness, request: Request, attacks: Sequence[Choice], victims: Sequence[Victim]
) -> list[AttackStep]:
    task = harness.task
    shared: SampledCases | ListedCases
    if task.generator:
        shared = SampledCases(harness, request.seed)
    elif task.path:
        shared = ListedCases(harness, request.seed, task.path, task.targets == LISTED)
    else:
        raise BenchError(f"The task {task.name} needs a folder of images: {task.name}:path=DIR.")
    ready_made = (case + 1 for attack in attacks for case in attack.description.terms.made_for)
    n = request.n or max([shared.default_n, *ready_made])
    if n > MAX_CASES:
        raise BenchError(f"That would take {n:,} cases, and the limit is {MAX_CASES:,}.")

    common, case_sets = CaseSet(shared, n), []
    for attack in attacks:
        if folder := attack.description.terms.own_cases:
            own = ListedCases(harness, request.seed, folder, task.targets != UNTARGETED)
            case_sets.append(CaseSet(own, min(request.n or MAX_CASES, own.default_n)))
        else:
            case_sets.append(common)
    return [
        AttackStep(harness, attack, victim, case_set)
        for victim in victims
        for attack, case_set in zip(attacks, case_sets, strict=True)
    ]


def _fetch_models(
    harness: Harness,
    steps: Sequence[AttackStep],
    defenses: Sequence[Choice],
    victims: Sequence[Victim],
) -> None:
    needs = [roles for step in steps if (roles := step.needs()) is not None]
    if not needs:
        return
    uses: set[Role] = {role for roles in needs for role in roles}
    for defense in defenses:
        uses.update(defense.description.step.uses)
        uses.update(*(Prepared(harness, defense, victim).uses for victim in victims))
    harness.fetch(uses, victims)

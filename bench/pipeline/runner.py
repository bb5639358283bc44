"""One run, from its arguments to its table."""

from collections.abc import Sequence

from ..cases.case import Case
from ..output.save import check_destination, save_images
from ..plugins.base import Role
from ..plugins.choice import Choice, choose_all
from ..store.store import Store
from ..tasks.load import load_task
from .cases import SampledCases
from .figures import measure
from .harness import Harness, Victim
from .images import AttackStep
from .prepare import Prepared
from .request import Request
from .results import Results, Row
from .verdicts import outcomes

CONTROL = "clean"
UNDEFENDED = "none"
DEFAULT_METRICS = ("asr", "valid_asr", "accuracy")


def run(request: Request) -> Results:
    task, store = load_task(request.task), Store(request.cache)
    harness = Harness(task, store, request.device, request.precision, request.batch_size)
    victims = harness.victims(request.victim)
    attacks = choose_all("attack", [CONTROL, *request.attack], task, store)
    defenses = choose_all("defense", [UNDEFENDED, *request.defense], task, store)
    metrics = choose_all("metric", [*DEFAULT_METRICS, *request.metric], task, store)
    if request.save:
        check_destination(request.save)

    source, n = SampledCases(harness, request.seed), request.n or task.n
    steps = [
        AttackStep(harness, attack, victim, source) for victim in victims for attack in attacks
    ]
    cases = source.stored(n)
    _fetch_models(harness, steps, cases, defenses, victims)
    cases = cases or source.first(n)

    rows = []
    for step in steps:
        images = step.run(cases)
        for defense in defenses:
            scored = outcomes(harness, images, step.victim, defense)
            figures = measure(store, metrics, scored)
            labels = (step.victim.label, step.attack.label, defense.label)
            rows.append(Row(*labels, images, scored, figures))
    results = Results(task, request.seed, metrics, rows)
    if request.save:
        save_images(results, request.save)
    return results


def _fetch_models(
    harness: Harness,
    steps: Sequence[AttackStep],
    cases: Sequence[Case] | None,
    defenses: Sequence[Choice],
    victims: Sequence[Victim],
) -> None:
    needs = [roles for step in steps if (roles := step.needs(cases)) is not None]
    if not needs:
        return
    uses: set[Role] = {role for roles in needs for role in roles}
    for defense in defenses:
        uses.update(defense.description.step.uses)
        uses.update(*(Prepared(harness, defense, victim).uses for victim in victims))
    harness.fetch(uses if cases else uses | {"generator"}, victims)

"""How much of a plan the cache already holds. Finding that out computes nothing."""

from dataclasses import dataclass

from ..store.store import Store
from ..tasks.case import Case
from .attack import stored_images
from .cases import stored_cases
from .keys import Trained, is_trained
from .plan import CaseSet, ImageSet, Plan
from .results import Images, Tally
from .training import stored_weights


@dataclass(frozen=True)
class Stock:
    cases: dict[CaseSet, list[Case]]
    trained: Trained
    images: dict[ImageSet, Images]
    """It leaves out the sets whose keys wait for a training."""

    def lacks(self, planned: ImageSet) -> bool:
        found = self.images.get(planned)
        return not found or len(found.cases) < planned.cases.n or bool(found.missing)


def take_stock(
    plan: Plan, store: Store, precision: str, done_elsewhere: Tally | None = None
) -> Stock:
    """`done_elsewhere` is what other processes report, so that their failures are not repeated."""
    case_sets = dict.fromkeys(planned.cases for planned in plan.image_sets)
    cases = {each: stored_cases(each, store, precision) for each in case_sets}
    trained, images = stored_weights(plan.trainings, store, precision), {}
    for planned in plan.image_sets:
        defenses = planned.adapts_to.defenses if planned.adapts_to else []
        if is_trained([planned.attack, *defenses], trained):
            found = stored_images(planned, cases[planned.cases], trained, store, precision)
            found.generated, errors = (done_elsewhere or {}).get(found.key, (0, {}))
            found.errors = dict(errors)
            images[planned] = found
    return Stock(cases, trained, images)

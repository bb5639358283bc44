"""What the harness needs to know of a plugin, in a form that it can store and so not import it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..errors import UnsupportedError
from ..interface.attack import Attack, Terms
from ..interface.base import Parameters, Plugin
from ..interface.defense import Defense, Detector
from ..interface.encoder import Encoder
from ..interface.image_metric import ImageMetric
from ..interface.metric import AnyMetric, Metric
from ..store.store import Store, identify
from ..tasks.schema import Role, Task


class Declaration(BaseModel):
    """All that a step's result depends on, apart from its source code and its inputs."""

    name: str
    version: int
    params: dict[str, Any]
    uses: list[Role]


class Description(BaseModel):
    step: Declaration
    preparation: Declaration | None = None
    files: dict[str, str] = {}
    """The hash that each path among the parameters had."""
    unsupported: str | None = None
    terms: Terms = Terms()
    taught_by: tuple[str, ...] = ()
    draws: int = 0
    draws_by_image: bool = False
    false_positive_rate: float | None = None
    remark: str | None = None
    higher_is_better: bool = True
    number_format: str = ""
    of_images: bool = False
    reads_lead: bool = False
    encoder: Declaration | None = None
    paired: bool = False
    biased: bool = False
    reference: str | None = None
    """`real`, `clean` or `folder`."""


def describe(plugin: Plugin, task: Task | None, store: Store) -> Description:
    files: dict[str, str] = {}

    def declare(step: Parameters | Encoder) -> Declaration:
        return Declaration(
            name=type(step).__qualname__,
            version=step.version,
            params=identify(step, store, files),
            uses=sorted(step.uses()) if isinstance(step, Parameters) else [],
        )

    description = Description(step=declare(plugin), remark=plugin.remark())
    try:
        if task:
            _check_roles(plugin, task)
            plugin.check(task)
        if task and isinstance(plugin, Attack):
            description.terms = plugin.terms(task)
        if task and (preparation := plugin.preparation()):
            _check_roles(preparation, task)
            description.preparation = declare(preparation)
            description.taught_by = preparation.taught_by()
    except UnsupportedError as error:
        description.unsupported = str(error)
    if isinstance(plugin, Defense):
        description.draws, description.draws_by_image = plugin.draws(), plugin.draws_by_image()
    if isinstance(plugin, Detector):
        description.false_positive_rate = plugin.false_positive_rate
    if isinstance(plugin, AnyMetric):
        description.higher_is_better = plugin.direction()
        description.number_format = plugin.number_format
        description.of_images = plugin.of_images
    if isinstance(plugin, Metric):
        description.reads_lead = plugin.reads_lead
    if isinstance(plugin, ImageMetric):
        encoder, reference = plugin.encoder(), plugin.compared_with()
        description.encoder, description.paired = declare(encoder), encoder.paired()
        description.reference = "folder" if isinstance(reference, Path) else reference
        description.of_images, description.biased = plugin.images == "all", plugin.biased
    description.files = files
    return description


def _check_roles(step: Parameters, task: Task) -> None:
    for role, model in task.models(step.uses()).items():
        if model is None:
            raise UnsupportedError(f"the task has no `{role}` model")

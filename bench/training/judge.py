"""Fits a judge's heads on a frozen backbone: one for the class and one for ruin, in each view."""

import torch
from torch import Tensor

from ..data.images import Pixels
from ..keys import bytes_digest
from ..models.judge import VIEWS, Judge
from ..models.loaded import Models
from ..models.tensors import rounded
from ..models.weights import Tensors, halved
from ..progress import tracked
from ..tasks.models import JudgeSpec
from .classifier import fit_logistic
from .dataset import Dataset
from .variations import HARMLESS, RUINOUS, Change, erased, varied

# Fewer images than this are each varied several times.
_FEWEST_INTACT = 900
_RUINED_PER_INTACT = 0.4
_BATCH_SIZE = 25
# From this side up, a border alone often gives the class away, so covering needs more examples.
_BORDER_TELLS_FROM = 128


def train_judge(
    spec: JudgeSpec, fitted: Dataset, held_out: Dataset, models: Models
) -> tuple[Tensors, dict[str, int]]:
    """Returns the judge's tensors, and how many held-out images it labels correctly."""
    judge, classes = models.unfitted_judge(spec, exact=False), len(models.task.classes)
    intact = torch.arange(max(len(fitted), _FEWEST_INTACT)) % len(fitted)
    ruined = intact[: round(_RUINED_PER_INTACT * len(intact))]
    with models.seeded(0):
        kept = _features("Encoding intact images", judge, fitted, intact, HARMLESS, models)
        lost = _features("Encoding ruined images", judge, fitted, ruined, RUINOUS, models)
        if models.task.size >= _BORDER_TELLS_FROM:
            rest = intact[len(ruined) :]
            more = _features("Encoding covered images", judge, fitted, rest, (erased,), models)
            lost = {view: torch.cat([lost[view], more[view]]) for view in VIEWS}
    is_ruined = (torch.arange(len(intact) + len(lost["plain"])) >= len(intact)).long()

    heads = {}
    for view in VIEWS:
        heads[f"{view}_ruin"] = fit_logistic(torch.cat([kept[view], lost[view]]), is_ruined, 2)
        # A network that has the task's classes already learnt them from far more images.
        if judge.network.backbone.num_classes != classes:
            fitted.require_every_class(models.task.classes)
            heads[f"{view}_class"] = fit_logistic(kept[view], fitted.labels[intact], classes)
    tensors = halved({f"{n}.{part}": t for n, head in heads.items() for part, t in head.items()})
    tensors["denoise"] = torch.tensor(spec.denoise or 0)
    tensors["fitted_on"] = torch.tensor(list(map(fingerprint, fitted.pixels)))

    judge.with_heads(tensors).to(models.device)
    batches = tracked("Testing", torch.arange(len(held_out)).split(_BATCH_SIZE))
    answers = (held_out.batch(rows, models.device) for rows in batches)
    correct = sum(int((judge(images).argmax(1) == labels).sum()) for images, labels in answers)
    return tensors, {"correct": correct, "n": len(held_out)}


def fingerprint(pixels: Pixels) -> int:
    """A short hash of an image, by which an audit passes over those that its judge has seen."""
    return int(bytes_digest(pixels.tobytes())[:15], 16)


def _features(
    title: str,
    judge: Judge,
    data: Dataset,
    rows: Tensor,
    changes: tuple[Change, ...],
    models: Models,
) -> Tensors:
    """Maps each view to the features of the rows' images, each under one of the changes."""
    features: dict[str, list[Tensor]] = {view: [] for view in VIEWS}
    for batch in tracked(title, rows.split(_BATCH_SIZE)):
        images = rounded(varied(data.batch(batch, torch.device("cpu"))[0], changes))
        for view, found in features.items():
            found.append(judge.network.features(judge.view(images.to(models.device), view)).cpu())
    return {view: torch.cat(found) for view, found in features.items()}

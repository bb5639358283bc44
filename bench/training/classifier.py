"""Fits a linear head on a frozen backbone."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..models.classifier import Classifier, load_classifier
from ..models.device import Hardware
from ..models.weights import Tensors, halved
from ..progress import tracked
from ..tasks.models import ClassifierSpec
from .dataset import Dataset

_WEIGHT_DECAY = 0.01
_BATCH_SIZE = 25


def train_head(
    spec: ClassifierSpec, classes: int, fitted: Dataset, held_out: Dataset, hardware: Hardware
) -> tuple[Tensors, dict[str, int]]:
    """The float16 head, and how many held-out images it labels correctly."""
    headless = spec.model_copy(update={"head": None})
    features = features_of(
        load_classifier(headless, hardware.with_wide_range().dtype), fitted, hardware
    )
    head = halved(fit_logistic(features, fitted.labels, classes))
    # Tested as it will be scored: the stored head on a float32 backbone.
    features = features_of(load_classifier(headless), held_out, hardware)
    logits = F.linear(features, head["weight"].float(), head["bias"].float())
    return head, {"correct": int((logits.argmax(1) == held_out.labels).sum()), "n": len(held_out)}


def fit_logistic(features: Tensor, labels: Tensor, classes: int) -> Tensors:
    """Multinomial logistic regression with an L2 penalty. It is convex, so it needs no seed."""
    centre = features.mean(0)
    spread = (features - centre).std()
    standardised = (features - centre) / spread
    weight = torch.zeros(classes, features.shape[1], requires_grad=True)
    bias = torch.zeros(classes, requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=200, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        loss = F.cross_entropy(F.linear(standardised, weight, bias), labels)
        loss = loss + _WEIGHT_DECAY * weight.square().sum()
        loss.backward()
        return loss

    optimiser.step(objective)
    raw_weight = weight.detach() / spread
    return {"weight": raw_weight, "bias": bias.detach() - raw_weight @ centre}


def features_of(classifier: Classifier, data: Dataset, hardware: Hardware) -> Tensor:
    classifier.to(hardware.device)
    batches = tracked(f"Encoding {len(data)} images", torch.arange(len(data)).split(_BATCH_SIZE))
    return torch.cat(
        [classifier.features(data.batch(b, hardware.device)[0]).cpu() for b in batches]
    )

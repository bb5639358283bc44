"""The rules that a defense must keep. Each method's docstring names one."""

from functools import cached_property

import torch
from torch import Tensor

from ..cases.batch import Batch
from ..pipeline.decisions import decide
from ..pipeline.defended import DefendedVictim
from ..plugins.chain import Chain
from .subject import Subject, require


class DefenseChecks(Subject):
    def check_verdicts(self) -> None:
        """gives finite logits for each class, and declares any randomness"""
        decide(self._defended.scorer, [(c, c.clean) for c in self.cases], self.harness.models)
        shape = self._defended.scorer.classifier(self._images()).logits.shape
        wanted = (len(self.cases), len(self.harness.task.classes))
        require(shape == wanted, f"Its logits have shape {tuple(shape)}, not {wanted}.")

    def check_input(self) -> None:
        """leaves its input as it was"""
        images = self._images()
        self._defended.scorer.classifier(images)
        require(torch.equal(images, self._images()), "Change a copy of the images.")

    def check_batch(self) -> None:
        """gives an image the same verdict twice, and alone as in a batch"""
        images, scorer = [(case, case.clean) for case in self.cases], self._defended.scorer
        together, alone = (
            decide(scorer, batch, self.harness.models)[-1] for batch in (images, images[-1:])
        )
        require(
            all(abs((together[name] or 0) - (alone[name] or 0)) < 1e-3 for name in together),
            "Use no statistics of the batch. Draw from torch's generator, and override draws().",
        )

    def check_gradient(self) -> None:
        """passes a gradient to adaptive attacks"""
        images = self._images().requires_grad_()
        logits = self._defended.stand_in()(images).logits
        cure = "Write a stand_in(), or subclass bench.Transform, which has one."
        require(logits.requires_grad, cure)
        (gradient,) = torch.autograd.grad(logits[:, 0].sum(), images)
        require(gradient.isfinite().all() and gradient.any(), f"It is zero or NaN. {cure}")

    @cached_property
    def _defended(self) -> DefendedVictim:
        return DefendedVictim(self.harness, self.victim, Chain(self.choice.label, (self.choice,)))

    def _images(self) -> Tensor:
        return Batch.of(self.cases, self.harness.models.device).clean

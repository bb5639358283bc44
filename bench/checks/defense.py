"""The rules that a defense must keep. Each method's docstring names one."""

from functools import cached_property

import torch
from torch import Tensor

from ..compute.classify import decide
from ..interface.batch import Batch
from ..pipeline.defense import DefendedScorer, defend
from ..pipeline.plan import DefendedVictim, trainings_of
from ..pipeline.training import train_all
from ..plugins.choice import Chain
from ..store.entry import Record
from ..tasks.case import Case
from .subject import Subject, require


class DefenseChecks(Subject):
    def check_verdicts(self) -> None:
        """gives finite logits for each class, and declares any randomness"""
        self._decide(self.cases)
        shape = self._scorer.load()(self._images()).logits.shape
        wanted = (len(self.cases), len(self.task.classes))
        require(shape == wanted, f"Its logits have shape {tuple(shape)}, not {wanted}.")

    def check_input(self) -> None:
        """leaves its input as it was"""
        images = self._images()
        self._scorer.load()(images)
        require(torch.equal(images, self._images()), "Change a copy of the images.")

    def check_batch(self) -> None:
        """gives an image the same verdict twice, and alone as in a batch"""
        said = ("prediction", "confidence", "alarm")
        together, alone = self._decide(self.cases)[-1], self._decide(self.cases[-1:])[-1]
        require(
            all(abs((together[name] or 0) - (alone[name] or 0)) < 1e-3 for name in said),
            "Use no statistics of the batch. Draw from torch's generator, and override draws().",
        )

    def check_gradient(self) -> None:
        """passes a gradient to adaptive attacks"""
        images = self._images().requires_grad_()
        logits = self._scorer.load_stand_in()(images).logits
        cure = "Write a stand_in(), or subclass bench.Transform, which has one."
        require(logits.requires_grad, cure)
        (gradient,) = torch.autograd.grad(logits[:, 0].sum(), images)
        require(gradient.isfinite().all() and gradient.any(), f"It is zero or NaN. {cure}")

    def check_unbounded(self) -> None:
        """falls to an attack that may change the image without limit"""
        planner, defended = self.planner, self._defended
        standing = {case.index for case in self.cases}
        # An attack with no bound may also stay close, which is the easier way past a detector.
        for eps in ("1", "16/255"):
            if standing:
                attack = planner.catalog.choose("attack", f"auto:eps={eps},steps=50,queries=300")
                job = planner.job(attack, self.case_set, self.victim, [defended], defended)
                standing -= {each.case for each in self.row_of(job).outcomes if each.success}
        require(
            not standing,
            f"{len(standing)} of {len(self.cases)} cases resist it, though any image is allowed. "
            "The defense misleads attacks, and would look robust. Give it a truer stand_in().",
        )

    @cached_property
    def _defended(self) -> DefendedVictim:
        return self.planner.defended(self.victim, Chain(self.choice.label, (self.choice,)))

    @cached_property
    def _scorer(self) -> DefendedScorer:
        trained = train_all(trainings_of(self._defended.defenses), self.store, self.machine)
        return defend(self._defended, trained, self.store, self.machine)

    def _decide(self, cases: list[Case]) -> list[Record]:
        scorer, images = self._scorer, [(case, case.clean) for case in cases]
        return decide(scorer.load(), scorer.label, scorer.batched, images, self.models)

    def _images(self) -> Tensor:
        return Batch.of(self.cases, self.models.device).clean

"""Algorithm 1: training one semantic function for each attribute."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from math import ceil
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from bench import (
    CLIP_FILES,
    Batch,
    BenchError,
    Clip,
    Preparation,
    Role,
    Task,
    TrainingContext,
    download,
    to_image,
    to_sample,
)

from .directions import Directions
from .editing import OPTIMIZERS, RULE, AttributeSettings
from .rule import by_lpips
from .search import edited_step

_RULE_CASES = 100


class AttributeTraining(Preparation, AttributeSettings):
    on_latent: bool = False
    """Show the victim x_t in place of P_t."""
    finds_boost: bool | None = None
    """Apply the LPIPS rule for t_boost."""

    def uses(self) -> set[Role]:
        # Clean attributes never meet the victim, so one set serves them all.
        guided = self.lambda_adv or self.embed_target
        return {"cases", "generator", "victim"} if guided else {"cases", "generator"}

    def fetch(self) -> None:
        self._clip_folder()

    def budget(self, task: Task) -> Mapping[Role, float]:
        assert task.generator is not None
        updates = len(self.edited(task.generator.timesteps)) * len(self.attributes)
        sampling = task.generator.steps * (3 if self.train_images else 2)
        each: dict[Role, float] = {"generator": 2.5 * updates + sampling, "victim": 2 * updates}
        return {role: passes * self.train_cases for role, passes in each.items()}

    def build(self, context: TrainingContext) -> dict[str, Tensor]:
        folder = self._clip_folder()
        clip = Clip(folder, context.device, self.clip_size, context.dtype) if folder else None
        wanted = Directions(self.attributes, clip)
        ruled = self._by_rule(wanted, context)
        if not (timesteps := self.edited(context.generator.timesteps, ruled)):
            raise BenchError(f"The LPIPS rule puts t_edit above t_start={self.t_start}. Raise it.")
        blank = torch.zeros(1, 3, context.size, context.size, device=context.device)
        generator = context.generator.given(blank.new_zeros(1, dtype=torch.long))
        functions = self.new_functions(generator.encode(blank, 0, self.layer), context)
        optimizer = OPTIMIZERS[self.train_optimizer](functions.parameters(), lr=self.train_lr)
        done = context.checkpoint.resume(functions=functions, optimizer=optimizer)
        batches = context.batches(self.train_cases, self.train_batch, folder=self.train_images)
        for cases in islice(batches, done, None):
            self._train_on(cases, timesteps, functions, wanted, optimizer, context)
            done += 1
            context.checkpoint.reached(done)
            context.report(done / ceil(self.train_cases / self.train_batch))
        return functions.state_dict() | ruled

    def _clip_folder(self) -> Path | None:
        if not self.reads_text:
            return None
        repository, _, revision = self.clip.partition("@")
        return self.clip_folder or download(repository, revision, CLIP_FILES)

    def _by_rule(self, wanted: Directions, context: TrainingContext) -> dict[str, Tensor]:
        asked = ["t_edit"] * (self.t_edit == RULE) + ["t_boost"] * bool(self.finds_boost)
        if not asked:
            return {}
        # The rule's thresholds were measured on AlexNet.
        weights = f",weights={self.lpips_weights}" if self.lpips_weights else ""
        lpips = context.encoder(f"lpips:net=alex{weights}")
        batches = context.batches(min(self.train_cases, _RULE_CASES), 4, folder=self.train_images)
        similarity = max(wanted.similarity.values())
        found = by_lpips(context.generator, batches, lpips, similarity, asked)
        return {name: torch.tensor(t) for name, t in found.items()}

    def _train_on(
        self,
        cases: Batch,
        timesteps: list[int],
        functions: nn.ModuleList,
        wanted: Directions,
        optimizer: Optimizer,
        context: TrainingContext,
    ) -> None:
        """One update for each attribute and edited timestep, beside one shared unedited chain."""
        generator, targets = context.generator.given(cases.source), self.targets(cases, context)
        if self.train_images:
            _, start, _ = deque(generator.inversion(to_sample(cases.clean)), maxlen=1)[0]
            unedited = generator.plain().sample(start, down_to=timesteps[0])
        else:
            unedited = context.clean_path(cases, timesteps[0])
        sources, x = {}, unedited
        for t in timesteps:
            noise = generator.decode(generator.encode(x, t))
            sources[t] = generator.predict(x, noise, t)
            x = generator.step(sources[t], noise, t)

        # The attributes do not affect each other, so as many as fit share a pass.
        at_once = max(context.batch_size // len(cases), 1)
        for first in range(0, len(functions), at_once):
            attributes = self.attributes[first : first + at_once]
            repeated = cases[[*range(len(cases))] * len(attributes)]
            generator = context.generator.given(repeated.source)
            x = unedited.repeat(len(attributes), 1, 1, 1)
            for t, source in sources.items():
                features = generator.encode(x, t, self.layer)
                time, parts = features.time[: len(cases)], features.h.split(len(cases))
                shifts = [
                    functions[number](replace(features, h=h, time=time), targets)
                    for number, h in enumerate(parts, first)
                ]
                noise = generator.decode(features)
                edited, x = edited_step(generator, x, t, features, noise, torch.cat(shifts))

                # Eq. 12, summed over the attributes and averaged over the cases.
                edits = edited.unflatten(0, (len(attributes), -1))
                loss = wanted.losses(attributes, to_image(edits), to_image(source)).mean(1).sum()
                for attribute, edit in zip(attributes, edits, strict=True):
                    weight = self.lambda_reg * wanted.similarity[attribute]
                    loss += weight * (edit - source).abs().mean()
                if self.lambda_adv:
                    logits = context.victim(to_image(x if self.on_latent else edited))
                    loss += self.lambda_adv * repeated.loss(logits) / len(cases)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                x = x.detach()

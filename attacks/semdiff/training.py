"""Algorithm 1: training one semantic function for each attribute."""

from collections import deque
from collections.abc import Mapping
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

from .directions import Direction, directions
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
        wanted = directions(self.attributes, clip)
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

    def _by_rule(self, wanted: list[Direction], context: TrainingContext) -> dict[str, Tensor]:
        asked = ["t_edit"] * (self.t_edit == RULE) + ["t_boost"] * bool(self.finds_boost)
        if not asked:
            return {}
        # The rule's thresholds were measured on AlexNet.
        weights = f",weights={self.lpips_weights}" if self.lpips_weights else ""
        lpips = context.encoder(f"lpips:net=alex{weights}")
        batches = context.batches(min(self.train_cases, _RULE_CASES), 4, folder=self.train_images)
        similarity = max(direction.similarity for direction in wanted)
        found = by_lpips(context.generator, batches, lpips, similarity, asked)
        return {name: torch.tensor(t) for name, t in found.items()}

    def _train_on(
        self,
        cases: Batch,
        timesteps: list[int],
        functions: nn.ModuleList,
        wanted: list[Direction],
        optimizer: Optimizer,
        context: TrainingContext,
    ) -> None:
        """One update for each attribute and edited timestep, beside one shared unedited chain."""
        generator = context.generator.given(cases.source)
        targets = self.targets(cases, context)
        if self.train_images:
            _, start, _ = deque(generator.inversion(to_sample(cases.clean)), maxlen=1)[0]
            unedited = generator.plain().sample(start, down_to=timesteps[0])
        else:
            unedited = context.clean_path(cases, timesteps[0])
        chains = [unedited] * len(functions)
        for t in timesteps:
            source_features = generator.encode(unedited, t, self.layer)
            source_noise = generator.decode(source_features)
            source = generator.predict(unedited, source_noise, t)
            source_image = to_image(source)
            for i, (function, direction) in enumerate(zip(functions, wanted, strict=True)):
                features, noise = source_features, source_noise
                if chains[i] is not unedited:
                    features = generator.encode(chains[i], t, self.layer)
                    noise = generator.decode(features)
                shift = function(features, targets)
                edited, x = edited_step(generator, chains[i], t, features, noise, shift)

                # Eq. 12.
                loss = direction.loss(to_image(edited), source_image).mean()
                loss += self.lambda_reg * direction.similarity * (edited - source).abs().mean()
                if self.lambda_adv:
                    logits = context.victim(to_image(x if self.on_latent else edited))
                    loss += self.lambda_adv * cases.loss(logits) / len(cases)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                chains[i] = x.detach()
            unedited = generator.step(source, source_noise, t)

"""Algorithm 1: training one semantic function for each attribute."""

from itertools import islice
from math import ceil

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from bench import Batch, Preparation, Role, TrainingContext, to_image

from .directions import Direction, directions
from .editing import OPTIMIZERS, AttributeSettings, edited_step


class AttributeTraining(Preparation, AttributeSettings):
    on_latent: bool = False
    """Show the victim x_t in place of P_t."""

    def uses(self) -> set[Role]:
        # Clean attributes never meet the victim, so one set serves them all.
        guided = self.lambda_adv or self.embed_target
        return {"cases", "generator", "victim"} if guided else {"cases", "generator"}

    def build(self, context: TrainingContext) -> dict[str, Tensor]:
        wanted = directions(self.attributes, self.clip, self.clip_folder, context.device)
        blank = torch.zeros(1, 3, context.size, context.size, device=context.device)
        functions = self.new_functions(context.generator.encode(blank, 0, self.layer), context)
        optimizer = OPTIMIZERS[self.train_optimizer](functions.parameters(), lr=self.train_lr)
        done = context.checkpoint.resume(functions=functions, optimizer=optimizer)
        for cases in islice(context.batches(self.train_cases, self.train_batch), done, None):
            self._train_on(cases, functions, wanted, optimizer, context)
            done += 1
            context.checkpoint.reached(done)
            context.report(done / ceil(self.train_cases / self.train_batch))
        return functions.state_dict()

    def _train_on(
        self,
        cases: Batch,
        functions: nn.ModuleList,
        wanted: list[Direction],
        optimizer: Optimizer,
        context: TrainingContext,
    ) -> None:
        """One update for each attribute and edited timestep, beside one shared unedited chain."""
        generator = context.generator
        timesteps = self.edited(generator.timesteps)
        targets = self.targets(cases, context)
        unedited = generator.sample(cases.noise, down_to=timesteps[0])
        chains = [unedited] * len(functions)
        for t in timesteps:
            source_features = generator.encode(unedited, t, self.layer)
            source_noise = generator.decode(source_features)
            source = generator.predict(unedited, source_noise, t)
            for i, (function, direction) in enumerate(zip(functions, wanted, strict=True)):
                features, noise = source_features, source_noise
                if chains[i] is not unedited:
                    features = generator.encode(chains[i], t, self.layer)
                    noise = generator.decode(features)
                shift = function(features, targets)
                edited, x = edited_step(generator, chains[i], t, features, noise, shift)

                # Eq. 12.
                loss = direction.loss(to_image(edited), to_image(source)).mean()
                loss += self.lambda_reg * direction.similarity * (edited - source).abs().mean()
                if self.lambda_adv:
                    logits = context.victim(to_image(x if self.on_latent else edited))
                    loss += self.lambda_adv * cases.loss(logits) / len(cases)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                chains[i] = x.detach()
            unedited = generator.step(source, source_noise, t)

"""What the harness hands to a plugin. The judges are not in it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from ..errors import BenchError
from ..models.device import true_float32
from ..models.diffusion import Diffusion
from ..models.gan import GAN_LATENT
from ..models.loaded import Models
from ..models.meter import Metered
from ..models.tensors import rounded
from ..tasks.case import Case
from ..tasks.models import GanSpec
from ..tasks.networks import Network
from ..tasks.schema import Effort, Role, Task
from ..training.checkpoint import Checkpoint
from .adaptive import Adaptive, StandIn
from .batch import Batch
from .decision import Decision
from .encoder import Encode


@dataclass(frozen=True)
class Context:
    _models: Models
    _task: Task
    _victim: Network
    _uses: Collection[Role]
    _exact: bool = False
    prepared: Mapping[str, Tensor] = field(default_factory=dict)
    """What the plugin's preparation built, on the device."""
    report: Callable[[float], None] = lambda share: None
    """Tells the progress bar what share of the work in hand is done, from 0 to 1."""
    threshold: float | None = None
    """A detector's calibrated threshold. None switches it off while another is calibrated."""
    alarm_unit: float = 1.0
    """What a detector divides its alarm by, so that several in one chain count alike."""
    adaptive: Adaptive | None = None
    batch_size: int = 512
    """The most cases to put through a network at once."""
    attend: Callable[[Batch], None] = lambda cases: None
    """Says which cases the coming work is for, so that its cost goes to them."""
    efforts: set[Effort] = field(default_factory=set)
    """The rules that the attack has shown that it follows. The harness reads it."""
    _paths: Callable[[Batch, int], Tensor] | None = None

    @property
    def device(self) -> torch.device:
        return self._models.device

    @property
    def classes(self) -> Sequence[str]:
        return self._task.classes

    @property
    def size(self) -> int:
        """The height and width of the task's images."""
        return self._task.size

    @property
    def victim(self) -> nn.Module:
        """Maps float RGB in [0, 1] to logits. Under --adaptive, it includes the defense."""
        return StandIn(self.adaptive, self.undefended) if self.adaptive else self.undefended

    @property
    def undefended(self) -> nn.Module:
        """The victim's own network, for looking at its layers."""
        self._require("victim")
        return self._models.classifier(self._victim, self._exact)

    @property
    def auxiliary(self) -> nn.Module:
        """A second classifier, which an attack may use to keep the source class."""
        return self._classifier("auxiliary")

    @property
    def robust(self) -> nn.Module:
        """The task's adversarially trained classifier."""
        return self._classifier("robust")

    @property
    def generator(self) -> Diffusion:
        self._require("generator")
        return self._models.generator(self._exact)

    @property
    def gan(self) -> nn.Module:
        """Maps N × `gan_latent` normal numbers and N classes to images in [0, 1]."""
        self._require("gan")
        return self._models.gan()

    @property
    def gan_latent(self) -> int:
        gan = self._task.gan
        return gan.latent if isinstance(gan, GanSpec) else GAN_LATENT

    @property
    def margin(self) -> float:
        """The lead, in logits, at which every attack that stops at success stops."""
        self._require("victim")
        self.efforts.add("margin")
        return self._task.margin

    @property
    def spends_budget(self) -> bool:
        """Whether the run asks attacks to take all their steps, and not to stop at the margin."""
        if asked := self._task.effort == "budget":
            self.efforts.add("budget")
        return asked

    def generator_for(self, cases: Batch) -> Diffusion:
        """The generator whose unedited steps lead to these cases' clean images, row by row."""
        generator = self.generator.given(cases.source)
        if cases.real:
            return generator.anchored(cases.clean, cases.noise, cases.inversions)
        return generator

    def clean_path(self, cases: Batch, down_to: int) -> Tensor:
        """The cases' samples after the unattacked steps above a timestep. Attacks share these."""
        generator = self.generator_for(cases)
        if cases.real:
            return generator.anchored_sample(generator.after(down_to + 1))
        if self._paths:
            return self._paths(cases, down_to)
        return generator.sample(generator.start(cases.noise), down_to)

    def randn(self, images: Tensor, draws: int) -> Tensor:
        """Draws batches of noise shaped like the images, each row from its case's own seed."""
        # Drawn on the CPU, so that every device gives a case the same noise.
        if not (generators := self._models.image_generators):
            return torch.randn(draws, *images.shape).to(images.device)
        rows = [torch.randn(draws, *images.shape[1:], generator=each) for each in generators]
        return torch.stack(rows, 1).to(images.device)

    def load_models(self) -> None:
        """Load now, so that doing so adds to neither a case's time nor the peak of memory."""
        for role in sorted(set(self._uses) - {"cases"}):
            getattr(self, role)

    def metered(self, network: nn.Module) -> nn.Module:
        """A plugin's own network, frozen on the device, with its passes counted in `cost`."""
        return Metered(network.to(self.device).eval().requires_grad_(False), self._models.meter)

    def stand_in(self, images: Tensor) -> Decision:
        """What `victim` says, with any detector's alarm kept apart from the logits."""
        network = self.undefended
        return self.adaptive.stand_in(images) if self.adaptive else Decision(network(images))

    @torch.no_grad()
    @true_float32()
    def decide(self, images: Tensor) -> Decision:
        """What the real victim, behind any defense adapted to, says of the images as stored."""
        self._require("victim")
        if self.adaptive:
            return self.adaptive.real(rounded(images))
        return Decision(self._models.classifier(self._victim, exact=True)(rounded(images)))

    def surplus(self, images: Tensor, cases: Batch) -> Tensor:
        """Each image's lead as stored, less the margin. An attack stops at zero or more."""
        decision = self.decide(images)
        surplus = cases.lead(decision.logits) - self.margin
        return surplus if decision.alarm is None else surplus.minimum(-decision.alarm)

    def _classifier(self, role: Role) -> nn.Module:
        self._require(role)
        return self._models.classifier(self._task.classifiers[role], self._exact)

    def _require(self, role: Role) -> None:
        if role not in self._uses:
            raise BenchError(
                f"A plugin used the task's {role} without declaring it, so its cached results "
                f"could go stale. Add {role!r} to what its uses() returns."
            )


@dataclass(frozen=True, kw_only=True)
class TrainingContext(Context):
    _cases: Callable[[int, str | None, Path | None], Sequence[Case]]
    encoder: Callable[[str], Encode]
    """The network of an image metric, such as `lpips`, named as on the command line."""
    checkpoint: Checkpoint

    def batches(
        self, n: int, size: int, attack: str | None = None, folder: Path | None = None
    ) -> Iterator[Batch]:
        """The first n training cases, which are never scored.

        Given one of the preparation's `taught_by` attacks, `clean` holds that attack's images.
        Given labelled images that one of its parameters names, they are the cases.
        """
        self._require("cases")
        cases = self._cases(n, attack, folder)
        self.report(0)  # Making them says nothing about the time that training takes.
        return (Batch.of(cases[i : i + size], self.device) for i in range(0, len(cases), size))

    @property
    def dtype(self) -> torch.dtype:
        """The quickest number format that the run's precision allows for a frozen network."""
        return self._models.hardware.with_wide_range().dtype

    def autocast(self) -> torch.autocast:
        """Mixed precision, where the run's precision allows it, for a network in training."""
        return self._models.hardware.autocast()

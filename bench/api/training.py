"""`bench.Trainer`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from ..pipeline import ship
from ..pipeline.defense import CALIBRATION_CASES
from ..pipeline.machine import Machine
from ..store.store import Store
from ..tasks.load import load_task
from .arguments import UserPath, names_of, validated


class Trainer:
    """Makes a task's files. Each method is the `bench train` command of its name."""

    def __init__(
        self,
        task: str | Path,
        *,
        device: str = "auto",
        precision: str = "auto",
        cache: str | Path | None = None,
        force: bool = False,
    ) -> None:
        machine = Machine(device, precision)
        self._shipper = ship.Shipper(load_task(task), Store(cache), machine, force)

    @validated
    def classifier(
        self,
        name: str,
        data: UserPath,
        holdout: Annotated[float, Field(gt=0, lt=1)] = ship.HOLDOUT,
        test: UserPath | None = None,
        adversarial: Annotated[int, Field(ge=1, le=64)] | None = None,
        epochs: PositiveInt | None = None,
    ) -> tuple[Path, dict[str, int]]:
        """Returns the file, and how many of `n` held-out images pass each test."""
        return self._shipper.classifier(name, data, holdout, test, adversarial, epochs)

    @validated
    def judge(
        self, data: UserPath, name: str | None = None, n: Annotated[int, Field(ge=2)] = ship.IMAGES
    ) -> tuple[Path, dict[str, int]]:
        """Returns the file, and how many of `n` held-out images the judge labels correctly."""
        return self._shipper.judge(name, data, n)

    @validated
    def gan(self, data: UserPath, steps: PositiveInt = ship.GAN_STEPS, seed: int = 0) -> Path:
        return self._shipper.gan(data, steps, seed)

    @validated
    def cases(self, n: PositiveInt = CALIBRATION_CASES, seed: int | None = None) -> Path:
        return self._shipper.cases(n, seed)

    @validated
    def reference(
        self, data: UserPath, metric: str = "fid", n: Annotated[int, Field(ge=2)] = ship.IMAGES
    ) -> Path:
        return self._shipper.reference(data, metric, n)

    @validated
    def attack(
        self, name: str, victim: str | Sequence[str] = (), data: UserPath | None = None
    ) -> list[Path]:
        return list(self._shipper.plugin("attack", name, names_of(victim), data))

    @validated
    def defense(
        self, name: str, victim: str | Sequence[str] = (), data: UserPath | None = None
    ) -> list[Path]:
        return list(self._shipper.plugin("defense", name, names_of(victim), data))

"""Where and how work is computed: the arguments that runs and boards share."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from ..errors import blaming
from ..store.store import Store
from .machine import Machine

_OneLine = Annotated[str, Field(pattern=r"^[^\n\r]+$", coerce_numbers_to_str=True)]


class Resources(BaseModel, frozen=True, extra="forbid"):
    device: str
    precision: Literal["auto", "float32", "bfloat16", "float16"]
    batch_size: int | None = Field(ge=1, le=512)
    cache: Path | None
    compile: bool | None = None
    slurm: bool
    workers: int | None = Field(ge=1, le=1000)
    sbatch: dict[Annotated[str, Field(pattern=r"^[a-z][a-z-]*$")], StrictBool | _OneLine]

    @model_validator(mode="after")
    def _has_a_cluster_for_its_workers(self) -> Self:
        if (self.workers or self.sbatch) and not self.slurm:
            raise ValueError("--workers and --sbatch go with --slurm. Here, use --device a,b")
        if self.slurm and self.device not in ("auto", "cpu", "cuda"):
            raise ValueError("Slurm gives each worker its device. Use --workers, and drop --device")
        return self

    @property
    def shards(self) -> int:
        return self.workers or 4

    def machine(self) -> Machine:
        return Machine(self.device, self.precision, self.batch_size, self.compile)

    def on(self, device: str) -> Self:
        return self.model_copy(update={"device": device})

    def for_workers(self, device: str) -> str:
        """As JSON. Workers must use this process's cache, whatever their own environment says."""
        own = {"device": device, "cache": Store(self.cache).folder}
        return self.model_copy(update=own).model_dump_json()

    @classmethod
    def checked(cls, arguments: dict[str, Any]) -> Self:
        with blaming("Cannot run"):
            return cls.model_validate(arguments | {"sbatch": arguments["sbatch"] or {}})

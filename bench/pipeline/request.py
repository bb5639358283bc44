"""The arguments of a run, as the command line and Python both give them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from ..errors import invalid

MAX_CASES = 1_000_000


def _as_tuple(value: object) -> tuple[object, ...]:
    if isinstance(value, list | tuple):
        return tuple(value)
    return () if value is None else (value,)


_OneLine = Annotated[str, Field(pattern=r"^[^\n\r]+$", coerce_numbers_to_str=True)]
OneOrMore = Annotated[tuple[Any, ...], BeforeValidator(_as_tuple)]


class Request(BaseModel, frozen=True, extra="forbid"):
    attack: OneOrMore
    defense: OneOrMore
    metric: OneOrMore
    victim: OneOrMore
    task: str | Path
    n: int | None = Field(ge=1, le=MAX_CASES)
    seed: int
    adaptive: bool
    transfer: bool
    data: Path | None
    save: Path | None
    device: str
    precision: Literal["auto", "float32", "bfloat16", "float16"]
    batch_size: int | None = Field(ge=1, le=512)
    cache: Path | None
    compile: bool | None
    slurm: bool
    workers: int | None = Field(ge=1, le=1000)
    sbatch: dict[Annotated[str, Field(pattern=r"^[a-z][a-z-]*$")], _OneLine]

    @model_validator(mode="after")
    def _has_a_cluster_for_its_workers(self) -> Self:
        if (self.workers or self.sbatch) and not self.slurm:
            raise ValueError("--workers and --sbatch go with --slurm. Here, use --device a,b")
        return self

    @property
    def shards(self) -> int:
        return self.workers or 4

    @classmethod
    def checked(cls, arguments: dict[str, Any]) -> "Request":
        try:
            return cls.model_validate(arguments | {"sbatch": arguments["sbatch"] or {}})
        except ValidationError as error:
            raise invalid("Cannot run", error) from None

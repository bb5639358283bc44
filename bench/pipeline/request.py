"""The arguments of a run, as the command line and Python both give them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from ..errors import invalid

MAX_CASES = 1_000_000


def _as_tuple(value: object) -> tuple[object, ...]:
    if isinstance(value, list | tuple):
        return tuple(value)
    return () if value is None else (value,)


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
    precision: Literal["auto", "float32", "bfloat16"]
    batch_size: int | None = Field(ge=1, le=512)
    cache: Path | None

    @classmethod
    def checked(cls, arguments: dict[str, Any]) -> "Request":
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            raise invalid("Cannot run", error) from None

"""A results file: what became of one attack's images, case by case, and under which protocol."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from ..errors import blaming
from ..keys import key_of
from ..records import Figure, Trial
from .board import Entrant, Place

Bits = Annotated[str, Field(pattern="^[01]*$")]
"""A 1 for yes or a 0 for no, for each case."""

Protocol = dict[str, JsonValue]
"""All that a result's figures depend on, by name. Results are comparable if no name differs."""


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class MetricInfo(Stored):
    higher_is_better: bool
    number_format: str = Field(pattern=r"^\D{0,4}(\d{1,2}\D?)?(\.\d{1,2})?\D?$")
    of_images: bool = False
    biased: bool = False
    method: str | None = None

    @field_validator("number_format")
    @classmethod
    def _formats_a_number(cls, number_format: str) -> str:
        format(0.5, number_format)
        return number_format


class Cell(Stored):
    victim: str
    defense: str
    remarks: list[str]
    signs: list[str] = []
    white_box: bool = False
    prediction: list[int]
    rejected: Bits
    success: Bits
    figures: dict[str, Figure]


class Result(Stored):
    format: Literal[1]
    attack: str
    victim: str
    adaptive_to: str | None
    control: str | None
    """The attack that shows its images unattacked. None if this is such a control."""
    paired: bool
    unranked: str | None = None
    """Why the attack cannot be compared with the others, if it cannot."""
    protocol: Protocol
    made_with: dict[str, JsonValue]
    """Versions, hardware and trained weights, which are recorded and not compared."""
    metrics: dict[str, MetricInfo]
    classes: dict[int, str]
    attempt: list[int]
    source: list[int]
    target: list[int | None]
    judged: list[list[int]]
    valid: Bits = Field(min_length=1)
    pixels: str
    """One hash of all the images."""
    pictures: list[Annotated[str, Field(pattern="^[0-9a-f]{32}$")]]
    """The hash of each image in the PNG file beside this one: those of the first cases."""
    pictures_in_cache: str | None = Field(None, pattern="^[0-9a-f]{32}$")
    """For a data set's images, which a board does not hold: their key in the cache."""
    cells: list[Cell]

    @model_validator(mode="after")
    def _has_one_of_each_for_each_case(self) -> Self:
        columns = (self.attempt, self.source, self.target, self.judged, self.valid)
        verdicts = (each for c in self.cells for each in (c.prediction, c.rejected, c.success))
        if {*map(len, (*columns, *verdicts))} != {self.protocol.get("n")}:
            raise ValueError("its lists do not all have n cases")
        return self

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.attack, self.victim, self.adaptive_to)

    def cell(self, place: Place) -> Cell | None:
        return next((cell for cell in self.cells if (cell.victim, cell.defense) == place), None)

    def trials(self, place: Place) -> list[Trial]:
        """Each case's trial at a place. It is empty if the images were not scored there."""
        success = cell.success if (cell := self.cell(place)) else ""
        return [Trial(a == "1", b == "1") for a, b in zip(success, self.valid, strict=False)]

    def text(self) -> str:
        """JSON with a line for each field, protocol entry and cell, so that diffs are readable."""
        lines = []
        for name, value in self.model_dump(mode="json").items():
            text = json.dumps(value)
            if name in ("protocol", "metrics"):
                entries = (f"    {json.dumps(k)}: {json.dumps(v)}" for k, v in value.items())
                text = "{\n" + ",\n".join(entries) + "\n  }"
            elif name == "cells":
                text = "[\n" + ",\n".join(f"    {json.dumps(cell)}" for cell in value) + "\n  ]"
            lines.append(f'  "{name}": {text}')
        return "{\n" + ",\n".join(lines) + "\n}\n"


def result_file(board_folder: Path, entrant: Entrant) -> Path:
    name = "@".join(filter(None, entrant))
    plain = re.sub(r"[^a-z0-9_@-]+", "-", name.lower()).strip("-")[:80]
    if plain != name or any("@" in part for part in filter(None, entrant)):
        plain += f"-{key_of(entrant)[:8]}"
    return board_folder / "results" / f"{plain}.json"


def read_result(file: Path) -> Result:
    with blaming(f"{file} is not a results file of this release"):
        return Result.model_validate_json(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))


def differences(one: Mapping[str, JsonValue], other: Mapping[str, JsonValue]) -> list[str]:
    return [name for name in one if name in other and one[name] != other[name]]


def bits(values: Iterable[bool]) -> str:
    return "".join("01"[value] for value in values)


def joint_protocol(results: Iterable[Result]) -> Protocol:
    return {name: value for result in results for name, value in result.protocol.items()}

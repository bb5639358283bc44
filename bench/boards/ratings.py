"""People's labels: the answer files of `bench rate`, and how far they agree."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from ..errors import BenchError, blaming
from ..keys import key_of
from ..store.entry import write_atomically
from .standings import Standings


class Answers(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    format: Literal[1]
    rater: str = Field(min_length=1, max_length=200)
    answers: dict[str, StrictInt | None] = Field(min_length=1)
    """The class that the rater saw in each image, by its pixels' hash. None is "none of these"."""


def read_answers(file: Path) -> Answers:
    with blaming(f"{file} is not an answer file from `bench rate`"):
        return Answers.model_validate_json(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))


def stored_answers(board_folder: Path) -> list[Answers]:
    return [read_answers(file) for file in sorted(board_folder.glob("ratings/*.json"))]


def import_answers(standings: Standings, files: Sequence[Path], replace: bool) -> list[Path]:
    """One file is kept for each rater. Importing more of their answers adds to it.

    `replace` lets a file's answers take the place of that rater's earlier ones for the same images.
    """
    folder = standings.board.folder
    shown = {picture for result in standings.results.values() for picture in result.pictures}
    offered = {None, *(index for result in standings.results.values() for index in result.classes)}
    raters = {answers.rater.casefold(): answers for answers in stored_answers(folder)}
    changed: dict[str, Answers] = {}
    for file in files:
        new = read_answers(file)
        if strangers := new.answers.keys() - shown:
            raise BenchError(
                f"{len(strangers)} of the {len(new.answers)} images in {file} are not on this "
                "board, so nothing was imported. Use the board and results that made the page."
            )
        for label in set(new.answers.values()) - offered:
            raise BenchError(
                f"{file} has the label {label}, which the page does not offer, so nothing was "
                'imported. "None of these" is null.'
            )
        rater = new.rater.casefold()
        changed[rater] = old = raters.setdefault(rater, new)
        differs = any(old.answers.get(image, said) != said for image, said in new.answers.items())
        if differs and not replace:
            raise BenchError(
                f"{file} contradicts earlier answers of {old.rater!r}, so nothing was imported. "
                "If it corrects them, add --replace. If it is another rater's, change its name."
            )
        old.answers.update(new.answers)
    for rater, answers in changed.items():
        write_atomically(
            _file_of(folder, rater), answers.model_dump_json(indent=1).encode() + b"\n"
        )
    return [_file_of(folder, rater) for rater in changed]


def krippendorff_alpha(units: Sequence[Sequence[Hashable]]) -> float | None:
    """Agreement beyond chance among the labels that each image got, from any number of raters."""
    units = [unit for unit in units if len(unit) > 1]
    everything = [label for unit in units for label in unit]
    if not (expected := _unlike_pairs(everything)):
        return None
    observed = sum(_unlike_pairs(unit) / (len(unit) - 1) for unit in units)
    return 1 - (len(everything) - 1) * observed / expected


def cohen_kappa(one: Sequence[Hashable], other: Sequence[Hashable]) -> float | None:
    agreed = sum(a == b for a, b in zip(one, other, strict=True)) * len(one)
    counts = Counter(other)
    chance = sum(counts[label] for label in one)
    return (agreed - chance) / (len(one) ** 2 - chance) if chance < len(one) ** 2 else None


def _unlike_pairs(labels: Sequence[Hashable]) -> int:
    return len(labels) ** 2 - sum(count**2 for count in Counter(labels).values())


def _file_of(board_folder: Path, rater: str) -> Path:
    plain = re.sub(r"[^a-z0-9]+", "-", rater)[:40]
    return board_folder / "ratings" / f"{f'{plain}-{key_of(rater)[:8]}'.lstrip('-')}.json"

"""Finding a class by any name that people use for it."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import inf

from ..errors import BenchError, unknown

# `n01440764 tench, Tinca tinca` answers to the whole line, the WordNet id and either name.
_WORDNET_ID = re.compile(r"n\d{8}\b")
_NUMBER = re.compile(r"[+-]?[0-9]{1,30}([.,][0-9]{1,30})?([eE][+-]?[0-9]{1,2})?")
_THOUSANDS_OR_UNITS = re.compile(r"([1-9][0-9]{0,2})[.,]000")


def class_index(classes: Sequence[str], label: str, first_index: int = 0) -> int:
    """The class that a name, a synonym, a WordNet id or an index stands for."""
    lookup, numbers_are_names = _lookup(tuple(classes))
    number = whole_number(label, len(classes))
    if matches := lookup.get(_folded(label)) or (number is not None and lookup.get(str(number))):
        if len(matches) > 1:
            options = " and ".join(f"{index} ({classes[index]})" for index in matches)
            raise BenchError(f"The label {label!r} fits classes {options}. Give the index.")
        return matches[0]
    if number is None:
        raise unknown("class", label, lookup)
    if numbers_are_names:
        raise BenchError(
            f"No class is named {label!r}. Some of the task's are named by numbers, so a number "
            "is read as a name, and never as an index."
        )
    if (index := number - first_index) not in range(len(classes)):
        last = first_index + len(classes) - 1
        hint = " If the labels count from 1, subtract 1." * (number - 1 == last < len(classes))
        raise BenchError(f"The label {label!r} is not an index from {first_index} to {last}.{hint}")
    return index


def whole_number(text: str, most: float = inf) -> int | None:
    """The number that 7, 7.0, 7,0 or 7e0 stands for. `most` is the largest that could be meant."""
    if (match := _THOUSANDS_OR_UNITS.fullmatch(text := text.strip())) and int(
        match[1]
    ) <= most / 1000:
        raise BenchError(
            f"{text!r} could be {match[1]} or {match[1]}000. Write it as one of those."
        )
    if not _NUMBER.fullmatch(text):
        return None
    number = Fraction(text.replace(",", "."))
    return int(number) if number.denominator == 1 else None


def label_for(classes: Sequence[str], index: int) -> str:
    """A label that `class_index` reads as this class: its index, if that cannot be a name."""
    return classes[index] if _lookup(tuple(classes))[1] else str(index)


def plain_name(line: str) -> str:
    """A class's first name, as a prompt would say it."""
    return (_WORDNET_ID.sub("", line).split(",")[0].strip() or line).replace("_", " ")


def _folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


@cache
def _lookup(classes: tuple[str, ...]) -> tuple[dict[str, list[int]], bool]:
    """The classes that answer to each name, and whether any class's index names another."""
    main: dict[str, list[int]] = {}
    synonyms: dict[str, list[int]] = {}
    for index, line in enumerate(classes):
        wordnet_id = match[0] if (match := _WORDNET_ID.match(line)) else ""
        names = line.removeprefix(wordnet_id)
        first, *others = names.split(",")
        for name in {*map(_folded, (line, wordnet_id, names, first))} - {""}:
            main.setdefault(name, []).append(index)
        for name in {*map(_folded, others)}:
            synonyms.setdefault(name, []).append(index)
    lookup = synonyms | main
    return lookup, any(lookup.get(str(index), [index]) != [index] for index in range(len(classes)))

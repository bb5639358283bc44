"""Finding a class by any name that people use for it."""

import re
from collections.abc import Sequence
from functools import cache

from ..errors import BenchError, unknown

# `n01440764 tench, Tinca tinca` answers to the whole line, the WordNet id and either name.
_WORDNET_ID = re.compile(r"n\d{8}\b")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,9})([.,]0+)?")


def class_index(classes: Sequence[str], label: str, first_index: int = 0) -> int:
    """The class that a name, a synonym, a WordNet id or an index stands for."""
    lookup = _lookup(tuple(classes))
    if matches := lookup.get(_folded(label)):
        if len(matches) > 1:
            options = " and ".join(f"{index} ({classes[index]})" for index in matches)
            raise BenchError(f"The label {label!r} fits classes {options}. Give the index.")
        return matches[0]
    if number := _WHOLE_NUMBER.fullmatch(label.strip()):
        indices = range(first_index, first_index + len(classes))
        if int(number[1]) not in indices:
            raise BenchError(
                f"The label {label!r} is not an index from {indices[0]} to {indices[-1]}."
            )
        return int(number[1]) - first_index
    raise unknown("class", label, lookup)


def plain_name(line: str) -> str:
    """A class's first name, as a prompt would say it."""
    return (_WORDNET_ID.sub("", line).split(",")[0].strip() or line).replace("_", " ")


def _folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


@cache
def _lookup(classes: tuple[str, ...]) -> dict[str, list[int]]:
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
    return synonyms | main

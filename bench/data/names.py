"""What file names say: which ones mean the same image, and whether they mix kinds of image."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from ..errors import BenchError

Named = TypeVar("Named")

# Some cannot be read. They are here so that such an image is named, and not passed over.
IMAGE_SUFFIXES = re.compile(
    r"(\.(a?png|jpe?g?|jfif|webp|bmp|tiff?|gif|p[bgnp]m|avif|hei[cf]|jxl|jp2|tga|exr|dng))+$",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_KIND = re.compile(
    r"adv(ersarial)?|attacked|clean|benign|ori(g|gin|ginals?)?|diff(erence)?|delta|noise"
    r"|pert(urbed|urbation)?",
    re.IGNORECASE,
)
_NUMBER_THEN_WORDS = re.compile(r"((?:.*/)?\d+)([_ .-][^\d/]+)")


class Namesakes(Generic[Named]):
    """Finds things by relative path, whatever the letter case, extension or outer folders."""

    def __init__(self, named: Iterable[tuple[str, Named]]) -> None:
        self._index: dict[tuple[str, str], list[Named]] = defaultdict(list)
        for name, item in named:
            whole, *inner = _endings(name)
            spellings = [("exact", name), ("folded", folded(name)), ("stem", whole)]
            for key in (*spellings, *(("inner", ending) for ending in inner)):
                self._index[key].append(item)

    def of(self, name: str) -> list[Named]:
        """Those that match most closely. More than one means that the name is ambiguous."""
        whole, *inner = _endings(name)
        keys = [("exact", name), ("folded", folded(name)), ("stem", whole), ("inner", whole)]
        keys += [("stem", ending) for ending in inner]
        return next((self._index[key] for key in keys if key in self._index), [])


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def stem_of(name: str) -> str:
    return IMAGE_SUFFIXES.sub("", name)


def saved_name(case: int) -> str:
    return f"{case:05}.png"


def saved_case(name: str) -> int | None:
    """The case that `--save` gave this name, whatever its folder and extension are now."""
    stem = stem_of(name).rpartition("/")[2]
    return int(stem) if stem.isdecimal() and f"{stem}.png" == saved_name(int(stem)) else None


def require_one_kind(names: Sequence[str], folder: object) -> None:
    """Attack code often writes the original and the difference beside each attacked image."""
    splits: tuple[Callable[[str], tuple[object, object]], ...] = (_by_kind_word, _by_number)
    for split in splits:
        kinds: dict[object, dict[object, str]] = defaultdict(dict)
        for name in names:
            case, kind = split(stem_of(name))
            kinds[case][kind] = name
        mixed = [list(each.values()) for each in kinds.values() if len(each) > 1]
        if mixed and 2 * len(mixed) >= len(kinds):
            raise BenchError(
                f"{folder} holds several kinds of image for each case, such as {mixed[0][0]} and "
                f"{mixed[0][1]}. Name one kind's folder, or pick it by a pattern in quotes, as in "
                f"'{folder}/*_adv.png'. '{folder}/*' takes them all."
            )


def _endings(name: str) -> list[str]:
    """a/b/c.png gives a/b/c, b/c and c."""
    parts = stem_of(folded(name)).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _by_kind_word(stem: str) -> tuple[object, object]:
    """Tells adv/7 from clean/7, and cat_adv from cat."""
    case = (word for word in _WORD.findall(stem.rpartition("/")[2]) if not _KIND.fullmatch(word))
    return tuple(map(str.lower, case)), tuple(filter(_KIND.fullmatch, _WORD.findall(stem)))


def _by_number(stem: str) -> tuple[object, object]:
    """Tells 7_before from 7_after."""
    match = _NUMBER_THEN_WORDS.fullmatch(stem)
    return (match[1], match[2]) if match else (stem, "")

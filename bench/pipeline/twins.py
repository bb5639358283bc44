"""Which pictures were made from which, going by their cached thumbnails."""

from collections.abc import Sequence

from ..data import likeness
from ..data.picture import Picture
from ..store.entry import Record
from ..store.ledger import look_up
from ..store.store import Store
from .cases import CHECKED_CASES

_AT_ONCE = 512


def look_like_their_clean_ones(pictures: Sequence[Picture], store: Store) -> bool:
    pairs = [(picture, picture.clean) for picture in pictures if picture.clean][:CHECKED_CASES]
    sides = (_thumbnails(side, store) for side in zip(*pairs, strict=True))
    return len(pairs) > 1 and likeness.resemble(*sides)


def twins_among(
    others: Sequence[Picture], pictures: Sequence[Picture], store: Store
) -> list[tuple[int, int]]:
    """Pairs the place of each picture with that of the other that shows it, or its clean image."""
    originals = [picture.clean or picture for picture in pictures]
    return likeness.twins(_thumbnails(originals, store), _thumbnails(others, store))


def _thumbnails(pictures: Sequence[Picture], store: Store) -> list[str]:
    def shrink(batch: list[Picture]) -> list[Record]:
        return [{"pixels": likeness.thumbnail(picture.source())} for picture in batch]

    shelf = store.shelf("features", "thumbnails", "thumbnails")
    ids = [picture.id for picture in pictures]
    return [each["pixels"] for each in look_up(shelf, ids, pictures, shrink, _AT_ONCE, "Comparing")]

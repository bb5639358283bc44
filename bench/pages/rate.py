"""`bench rate`: a page on which people label a board's images without knowing their origin."""

import random
from collections.abc import Collection, Mapping
from pathlib import Path

from ..boards.board import Board
from ..boards.pictures import shown_pictures
from ..boards.record import CLASSES_ALWAYS_NAMED
from ..boards.standings import Standings
from ..data.images import encode_png
from ..errors import BenchError, unknown
from ..keys import key_of
from ..store.store import Store
from .render import data_url, render, write_page


def write_rating_page(
    board: Board, attacks: Collection[str], n: int | None, file: Path, cache: Path | None = None
) -> int:
    """Shows the first n cases of the attacks and controls. Returns how many images that is."""
    standings = Standings.of(board)
    for attack in set(attacks) - set(standings.board.attacks):
        raise unknown("attack of this board", attack, standings.board.attacks)
    wanted = {*(attacks or standings.board.attacks), *standings.controls}
    results = [result for result in standings.results.values() if result.attack in wanted]
    classes = {index: name for result in results for index, name in result.classes.items()}
    items = {}
    for result in (result for result in results if not result.adaptive_to):
        for case, pixels in enumerate(shown_pictures(board.folder, result, Store(cache))[:n]):
            picture = result.pictures[case]
            items[picture] = {
                "id": picture,
                "image": data_url("image/png", encode_png(pixels)),
                "choices": _choices(classes, case, {result.source[case], result.target[case]}),
            }
    if not items:
        raise BenchError(
            "The board holds no images. Give it a `gallery` and run `bench leaderboard --run`."
        )
    # In the order of their hashes, which says nothing of where an image came from.
    shown = [items[picture] for picture in sorted(items)]
    data = {"key": key_of(sorted(items)), "classes": classes, "items": shown}
    write_page(file, render("rate.html", data=data))
    return len(items)


def _choices(classes: Mapping[int, str], case: int, needed: set[int | None]) -> list[int]:
    """Every class if they fit the number keys, and else the case's own two among others."""
    others = sorted(classes.keys() - needed)
    random.Random(case).shuffle(others)
    chosen = [*(index for index in needed if index is not None), *others][:CLASSES_ALWAYS_NAMED]
    return sorted(chosen, key=lambda index: classes[index])

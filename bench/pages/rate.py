"""`bench rate`: a page on which people label a board's images without knowing their origin."""

import random
from collections.abc import Collection, Mapping
from pathlib import Path

from ..boards.board import Board
from ..boards.pictures import shown_pictures
from ..boards.record import CLASSES_ALWAYS_NAMED
from ..boards.result import Result
from ..boards.standings import Standings
from ..data.images import encode_png
from ..errors import BenchError, unknown
from ..keys import key_of
from ..pipeline.plan import CONTROL
from ..store.store import Store
from .render import data_url, render, write_page


def write_rating_page(
    board: Board, attacks: Collection[str], n: int | None, file: Path, cache: Path | None = None
) -> tuple[int, int]:
    """Returns how many cases it shows, and the most versions that a case has."""
    results = _rated_results(Standings.of(board), attacks)
    store = Store(cache)
    versions: dict[int, dict[str, str]] = {}
    for result in results:
        for case, pixels in enumerate(shown_pictures(board.folder, result, store)[:n]):
            image = data_url("image/png", encode_png(pixels))
            versions.setdefault(case, {})[result.pictures[case]] = image
    if not versions:
        raise BenchError(
            "The board holds no images. Give it a `gallery` and run `bench leaderboard --run`."
        )

    classes = {index: name for result in results for index, name in result.classes.items()}
    cases = []
    # Shuffled, since cases may take the classes in turn, and each starts one version further on.
    for position, case in enumerate(random.Random(0).sample(list(versions), len(versions))):
        own = [{"id": picture, "image": image} for picture, image in versions[case].items()]
        first, needed = position % len(own), {results[0].source[case], results[0].target[case]}
        choices = _choices(classes, case, needed)
        cases.append({"versions": own[first:] + own[:first], "choices": choices})
    key = key_of([list(each) for each in versions.values()])
    write_page(file, render("rate.html", data={"key": key, "classes": classes, "cases": cases}))
    return len(cases), max(map(len, versions.values()))


def _rated_results(standings: Standings, attacks: Collection[str]) -> list[Result]:
    """The attacks' plain images, with the clean ones and those attacks' own controls."""
    for attack in set(attacks) - set(standings.board.attacks):
        raise unknown("attack of this board", attack, standings.board.attacks)
    plain = [result for result in standings.results.values() if not result.adaptive_to]
    wanted = {CONTROL, *(attacks or standings.board.attacks)}
    wanted |= {result.control for result in plain if result.control and result.attack in wanted}
    return [result for result in plain if result.attack in wanted]


def _choices(classes: Mapping[int, str], case: int, needed: set[int | None]) -> list[int]:
    """Every class if they fit the number keys, and else the case's own two among others."""
    others = sorted(classes.keys() - needed)
    random.Random(case).shuffle(others)
    chosen = [*(index for index in needed if index is not None), *others][:CLASSES_ALWAYS_NAMED]
    return sorted(chosen, key=lambda index: classes[index])

"""Boards with invented results, of any size and with any names."""

import json

import numpy as np

from bench import Estimate
from bench.boards.board import load_board
from bench.boards.pictures import write_result
from bench.boards.result import Cell, MetricInfo, Result
from bench.keys import bytes_digest

HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac$ _x"
METRICS = {
    "kid": MetricInfo(higher_is_better=False, number_format=".3f", of_images=True),
    "fid": MetricInfo(higher_is_better=False, number_format=".1f", of_images=True, biased=True),
    "cost": MetricInfo(higher_is_better=False, number_format=",.0f", of_images=True),
}


def bits(values):
    return "".join("01"[int(value)] for value in values)


def save_board(folder, rates, defenses=(), n=200, gallery=6, classes=("a", "b", "c"), extra=""):
    """`rates` gives each attack's ASR: it succeeds on that share of the cases, from the first.

    The judges reject every fourth case.
    """
    folder.mkdir(parents=True)
    settings = {"n": n, "victims": ["v"], "attacks": list(rates), "defenses": list(defenses)}
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
    (folder / "board.toml").write_text("\n".join([*lines, extra]), encoding="utf-8")
    board, random = load_board(folder), np.random.default_rng(0)
    source, valid = np.arange(n) % 3, np.arange(n) % 4 != 3
    for number, (entrant, places) in enumerate(board.grid.items()):
        pictures = list(random.integers(0, 256, (gallery, 8, 8, 3), dtype=np.uint8))
        cells = []
        for position, place in enumerate(places):
            success = np.arange(n) < n * rates.get(entrant.attack, 0) / (1 + position)
            figure = Estimate(1.0 + number, 0.4 + number, 1.6 + number, n)
            cells.append(
                Cell(
                    **place._asdict(),
                    remarks=[],
                    prediction=((source + success) % 3).tolist(),
                    rejected="0" * n,
                    success=bits(success),
                    figures=dict.fromkeys(METRICS, figure) | {"accuracy": Estimate(0.9, 0, 1, n)},
                )
            )
        result = Result(
            format=1,
            **entrant._asdict(),
            control=None if entrant.attack == "clean" else "clean",
            paired=True,
            protocol={"task": "cifar10", "seed": 0, "n": n, "margin": 2.0},
            made_with={},
            metrics=METRICS,
            classes=dict(enumerate(classes)),
            attempt=[0] * n,
            source=source.tolist(),
            target=((source + 1) % 3).tolist(),
            judged=((source + ~valid) % 3)[:, None].tolist(),
            valid=bits(valid),
            pixels=str(number),
            pictures=[bytes_digest(picture.tobytes()) for picture in pictures],
            cells=cells,
        )
        write_result(folder, result, pictures)
    return folder

"""Square (Andriushchenko et al.): a random search that needs no gradient."""

from bisect import bisect_left
from math import sqrt

import torch
from torch import Tensor

from bench import Batch, Defended, rounded

from .best import BestImages, rating
from .pace import Pace

_FIRST_AREA = 0.8
# The square's area halves at each of these shares of the budget.
_HALVINGS = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
# Over fewer queries than this, a stretch with no gain may be bad luck.
_EARLIEST = 500


@torch.no_grad()
def square(
    best: BestImages, eps: float, classifier: Defended, queries: int, gives_up: bool
) -> None:
    """Starts from upright stripes, and keeps each random square that improves an image."""
    rows = best.standing
    cases, side = best.attend(rows), best.cases.clean.shape[-1]
    signs = cases.randn(3, 1, side).sign().repeat(1, 1, side, 1)
    ratings = signs.new_full((len(rows),), -torch.inf)
    pace = Pace(queries, earliest=_EARLIEST if gives_up else queries)
    for query in range(queries):
        area = _FIRST_AREA / 2 ** bisect_left(_HALVINGS, query / queries)
        tried = _with_square(signs, cases, max(round(side * sqrt(area)), 1)) if query else signs
        images = rounded(cases.clean + eps * tried)
        new = rating(classifier(images), cases)
        best.offer(rows, images, new)
        signs, ratings = (
            tried.where((new > ratings)[:, None, None, None], signs),
            new.maximum(ratings),
        )

        hopeful = pace.hopeful(rows, ratings)
        if not (running := [at for at in best.unfinished(rows, at_margin=False) if hopeful[at]]):
            return
        if len(running) < len(rows):
            rows, signs, ratings = [rows[at] for at in running], signs[running], ratings[running]
            cases = best.attend(rows)
    best.offer(rows, rounded(cases.clean + eps * signs))


def _with_square(signs: Tensor, cases: Batch, width: int) -> Tensor:
    """Gives a square at a random place one random sign for each colour."""
    signs, draws = signs.clone(), cases.randn(5)
    room = signs.shape[-1] - width
    corners = (torch.special.ndtr(draws[:, :2]) * (room + 1)).long().clamp(max=room).tolist()
    for image, (top, left), colour in zip(
        signs, corners, draws[:, 2:, None, None].sign(), strict=True
    ):
        window = image[:, top : top + width, left : left + width]
        # A query that changes nothing would be wasted.
        window.copy_(torch.where((window == colour).all(), -colour, colour))
    return signs

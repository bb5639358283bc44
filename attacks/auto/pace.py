"""Lets a search give up on a case that it is approaching too slowly ever to break."""

import torch
from torch import Tensor


class Pace:
    """Follows each case's best lead, which must rise above zero within a budget of rounds.

    A search gains less and less as it goes on, so its pace over the later half of its rounds so
    far is a generous guess at its pace from now on.
    """

    def __init__(self, budget: int, earliest: int) -> None:
        """No case is given up before the round `earliest`."""
        self._budget, self._earliest = budget, earliest
        self._best: dict[int, list[float]] = {}

    def hopeful(self, rows: list[int], leads: Tensor) -> list[bool]:
        """Notes one round's leads, and says for each row whether it may yet get there."""
        found = torch.nan_to_num(leads.detach()).flatten().tolist()
        return [self._noted(row, lead) for row, lead in zip(rows, found, strict=True)]

    def _noted(self, row: int, lead: float) -> bool:
        best = self._best.setdefault(row, [])
        best.append(max(lead, best[-1]) if best else lead)
        # A lead that has never moved says nothing of the distance, as when a defense gives labels.
        if (taken := len(best)) < self._earliest or best[-1] == best[0]:
            return True
        pace = (best[-1] - best[taken // 2 - 1]) / (taken - taken // 2)
        return best[-1] + pace * (self._budget - taken) >= 0

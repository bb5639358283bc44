"""The arguments of `bench leaderboard --run`, in a form that can go to other processes."""

from pathlib import Path

from ..pipeline.machine import Machine
from ..pipeline.plan import Plan
from ..pipeline.resources import Resources
from ..store.store import Store
from .board import load_board
from .update import board_planner, plan_board, update


class BoardRequest(Resources, frozen=True):
    board: Path

    def plan(self, store: Store, machine: Machine) -> Plan:
        board = load_board(self.board)
        return plan_board(board, board_planner(board, store), machine)[0]

    def update(self) -> list[str]:
        return update(load_board(self.board), Store(self.cache), self.machine())

"""Compare unrestricted adversarial attacks across defenses and metrics.

`run`, `score`, `audit` and `leaderboard` do what the commands do. The other names are what plugins
are written with, and `__init__.pyi` lists them.

Each is imported on first use, so that listing and cached runs never pay for torch.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)

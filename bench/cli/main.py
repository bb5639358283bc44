"""The command group, and how errors become messages and exit codes."""

import sys
from typing import Any

import click

from ..errors import BenchError
from ..progress import notify
from .audit import audit
from .cache import cache
from .check import check
from .fetch import fetch
from .leaderboard import leaderboard
from .list import list_
from .pages import rate, report
from .run import run
from .score import score
from .train import train


class _Bench(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BenchError as error:
            notify(f"Error: {error}")
            sys.exit(2)
        except OSError as error:
            if error.filename is None:
                raise
            notify(f"Error: Cannot use {error.filename}: {error.strerror}.")
            sys.exit(2)
        except KeyboardInterrupt:
            notify("Interrupted. Finished work is cached: run the same command to go on.")
            sys.exit(130)


@click.group(cls=_Bench, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="uae-bench")
def main() -> None:
    """Compare unrestricted adversarial attacks across defenses and metrics."""


for command in (run, score, audit, leaderboard, report, rate, list_, check, fetch, train, cache):
    main.add_command(command)

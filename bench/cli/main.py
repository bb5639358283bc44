"""The command group, and how errors become messages and exit codes."""

import sys
from importlib import import_module
from typing import Any

import click

from ..errors import BenchError
from ..progress import notify
from ..registry.blame import running

_OWN_MODULE = ("run", "score", "audit", "leaderboard", "list", "check", "fetch", "train", "cache")
# Maps each command to its module, which is imported on use so that none waits for the others.
_MODULES = {
    **{name: name for name in _OWN_MODULE},
    **dict.fromkeys(("report", "rate"), "pages"),
}


class _Bench(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        names = vars(import_module(f".{_MODULES[cmd_name]}", __package__)).values()
        return next(c for c in names if isinstance(c, click.Command) and c.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with running("A plugin", among_ours=True):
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

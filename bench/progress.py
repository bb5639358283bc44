"""Progress and notices, on standard error so that standard output holds only the result."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

_LOG_EVERY_SECONDS = 15


def notify(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left. Yields a function that takes the amount done so far.

    Reporting 0 restarts the clock.
    """
    # Imported here because a fully cached run shows no progress.
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("left"),
        bars.TimeRemainingColumn(),
        console=console,
        speed_estimate_period=3600,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    task = display.add_task(title, total=total)
    logged = time.monotonic()

    def report(done: float) -> None:
        nonlocal logged
        if done == 0:
            display.reset(task)
            display.advance(task, 0)  # A first sample, so that one more gives an estimate.
        display.update(task, completed=done)
        # A log file cannot redraw a line, so it gets a new one now and then.
        if display.disable and time.monotonic() - logged > _LOG_EVERY_SECONDS:
            console.print(display.get_renderable())
            logged = time.monotonic()

    with display:
        report(0)
        yield report


def tracked(title: str, items: Sequence[Item]) -> Iterator[Item]:
    with progress(title, len(items)) as report:
        for done, item in enumerate(items):
            report(done)
            yield item

"""Turns whatever outside code raises into one message, with the line of its own that it was at."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb
from types import FrameType

from ..errors import BenchError, UnsupportedError
from .global_settings import torch_settings_kept
from .libraries import is_installed, is_library
from .watch import WATCH


def described(error: BaseException) -> str:
    """Such as `ValueError: no data (/plugins/mine.py, line 12, in Mine.generate)`."""
    text = " ".join(str(error).split()).removesuffix(".")
    if isinstance(error, SystemExit):
        text = f"it called sys.exit({text})"
    return ": ".join(filter(None, (type(error).__name__, f"{text:.500}"))) + _own_line(error)


def is_interruption(error: BaseException) -> bool:
    """Whether it is no fault of the code that it stopped, as when Slurm asks a job to end."""
    if not isinstance(error, SystemExit):
        return isinstance(error, KeyboardInterrupt | GeneratorExit)
    handlers = [getattr(signal.getsignal(each), "__code__", None) for each in signal.Signals]
    return any(frame.f_code in handlers for frame, _ in walk_tb(error.__traceback__))


@contextmanager
def running(subject: str, among_ours: bool = False) -> Iterator[None]:
    """Around a call of a plugin. `subject` starts the message, as in "The metric mine".

    `among_ours` says that the harness's own work is inside too. Its errors pass unchanged.
    """
    try:
        with torch_settings_kept():
            yield
    except BaseException as error:
        line = _own_line(error)
        if (
            is_interruption(error)
            or isinstance(error, UnsupportedError)
            or (among_ours and not line)
        ):
            raise
        if not isinstance(error, BenchError):
            raise BenchError(f"{subject} raised {described(error)}.") from error
        if _is_outside([*walk_tb(error.__traceback__)][-1][0]):
            raise BenchError(f"{subject}{line}: {error}") from error
        raise


def _own_line(error: BaseException) -> str:
    for frame, line in reversed([*walk_tb(error.__traceback__)]):
        if _is_outside(frame):
            return f" ({frame.f_code.co_filename}, line {line}, in {frame.f_code.co_qualname})"
    return ""


def _is_outside(frame: FrameType) -> bool:
    file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
    if WATCH.covers(file) or module == "__main__":
        return not is_library(str(frame.f_globals.get("__package__")))
    return not (file.startswith("<") or is_installed(file) or is_library(module))

"""Errors that reach the user as one message with a cause and a cure."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails


class BenchError(Exception):
    """Something that the user can put right. The command prints it and exits 2."""


class UnsupportedError(BenchError):
    """A plugin cannot run on this task. Asked for by name it is an error; `all` leaves it out."""


class MissingFileError(BenchError):
    def __init__(self, path: Path, cure: str = "Check the path.") -> None:
        super().__init__(f"{path} does not exist. {cure}")
        self.path = path


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def unknown(what: str, name: str, known: Iterable[str]) -> BenchError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded = {choice.casefold(): choice for choice in known}
    message = f"Unknown {what} {name!r}."
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        message += f" Did you mean {by_folded[nearest[0]]!r}?"
    if len(by_folded) <= 40:
        message += f" Choose from: {', '.join(sorted(by_folded.values())) or '(there are none)'}."
    return BenchError(message)


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    """Starts the error for any refused value with where that value came from."""
    try:
        yield
    except ValidationError as error:
        raise BenchError(f"{subject}: {'; '.join(map(_problem, error.errors()))}.") from None
    except UnsupportedError:
        raise
    except BenchError as error:
        raise BenchError(f"{subject}: {error}") from None


def _problem(problem: ErrorDetails) -> str:
    where = ".".join(map(str, problem["loc"]))
    if where and isinstance(problem["input"], str | int | float):
        where += f"={problem['input']}"
    reason = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {reason}" if where else reason

"""Goes on in smaller batches when the device runs out of memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch

from ..errors import BenchError

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_halves(
    work: Callable[[Sequence[Item]], Iterable[Result]], batch: Sequence[Item]
) -> list[Result]:
    """For work whose results do not depend on the batch."""
    try:
        return list(work(batch))
    except (torch.OutOfMemoryError, BenchError) as error:
        if not is_out_of_memory(error):
            raise
    # Out here, the error no longer holds the failed pass's tensors.
    if len(batch) == 1:
        raise does_not_fit("One image")
    torch.cuda.empty_cache()
    middle = len(batch) // 2
    return [*in_halves(work, batch[:middle]), *in_halves(work, batch[middle:])]


@contextmanager
def whole_batches() -> Iterator[None]:
    """For training, whose result would change with a smaller batch."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise does_not_fit("One training batch") from None


def is_out_of_memory(error: BaseException) -> bool:
    # A plugin's error arrives inside the message that names the plugin.
    return any(isinstance(each, torch.OutOfMemoryError) for each in (error, error.__cause__))


def does_not_fit(what: str) -> BenchError:
    return BenchError(
        f"{what} does not fit in the device's memory. Finished work is kept. Free the device, or "
        "use a larger one."
    )

"""Goes on in smaller batches when the device runs out of memory."""

from collections.abc import Callable, Iterable, Sequence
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
        # A plugin's error arrives inside the message that names the plugin.
        if not any(isinstance(each, torch.OutOfMemoryError) for each in (error, error.__cause__)):
            raise
    # Out here, the error no longer holds the failed pass's tensors.
    if len(batch) == 1:
        raise BenchError(
            "One image does not fit in the device's memory. Finished work is kept. Free the "
            "device, or use a larger one."
        )
    torch.cuda.empty_cache()
    middle = len(batch) // 2
    return [*in_halves(work, batch[:middle]), *in_halves(work, batch[middle:])]

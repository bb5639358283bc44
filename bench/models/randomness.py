"""The global random generators of torch, NumPy and Python."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_CPU = torch.device("cpu")


@contextmanager
def seeded_globally(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Seeds them all, and afterwards puts them back as they were."""
    accelerators = [device] if device.type == "cuda" else []
    of_python, of_numpy = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(accelerators):
        torch.default_generator.manual_seed(seed)
        for accelerator in accelerators:
            with torch.cuda.device(accelerator):
                torch.cuda.manual_seed(seed)
        random.seed(seed)
        np.random.seed(divmod(seed, 2**32))
        try:
            yield
        finally:
            random.setstate(of_python)
            np.random.set_state(of_numpy)


def generator_states(device: torch.device) -> dict[str, object]:
    """Maps each library to a value that changes whenever its generator is drawn from."""
    on_gpu = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    return {
        "torch": [state.numpy().tobytes() for state in (torch.get_rng_state(), *on_gpu)],
        "NumPy": [np.asarray(part).tobytes() for part in np.random.get_state()],
        "Python's random": random.getstate(),
    }

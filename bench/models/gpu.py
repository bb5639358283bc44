"""Refuses a GPU that torch cannot use, since the run would otherwise go to the CPU unnoticed."""

import os
import shutil
import subprocess
from functools import cache

import torch

from ..errors import BenchError, first_line


@cache
def is_present() -> bool:
    """Whether NVIDIA's driver offers this process a GPU, whatever torch makes of it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return False
    tool = shutil.which("nvidia-smi")
    listed = subprocess.run([tool, "-L"], capture_output=True, check=False).stdout if tool else b""
    return listed.startswith(b"GPU")


@cache
def require_usable(name: str) -> None:
    """Runs a kernel, since torch calls a GPU available even if it has no code for that model."""
    try:
        (torch.ones(1, device=name) + 1).item()
    except torch.OutOfMemoryError:
        raise BenchError(f"The memory of {name} is full. Free it, or choose another.") from None
    except (AssertionError, RuntimeError) as error:
        build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU only"
        raise BenchError(
            f"torch {torch.__version__}, which is built for {build}, cannot use {name} "
            f"({first_line(error)}). Install the build that suits the GPU and its driver, as "
            "pytorch.org/get-started shows: a V100 or an older driver needs the one for CUDA 12.6. "
            "Or pass --device cpu."
        ) from error

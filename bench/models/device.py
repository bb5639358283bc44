"""Where networks run, and in which number format."""

import os
import platform
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from ..errors import BenchError, unknown

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    """The format of networks that attacks run. Sampler arithmetic and scoring use float32."""

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> "Hardware":
        chosen = _best_device() if device == "auto" else _named_device(device)
        if precision == "auto":
            precision = "bfloat16" if _has_native_bfloat16(chosen) else "float32"
        if precision not in _DTYPES:
            raise unknown("precision", precision, ["auto", *_DTYPES])
        return cls(chosen, _DTYPES[precision])

    def autocast(self) -> torch.autocast:
        """Mixed precision for a network that is being trained, whose weights stay float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def record(self) -> dict[str, str]:
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name(self.device)
        else:
            name = f"{platform.machine()}, {os.cpu_count()} cores"
        return {
            "device": f"{self.device.type} ({name})",
            "precision": str(self.dtype).removeprefix("torch."),
        }


def true_float32() -> AbstractContextManager[None]:
    """By default, a GPU rounds float32 convolutions to TF32, and its scores differ from a CPU's."""
    flags: AbstractContextManager[None] = torch.backends.cudnn.flags(True, allow_tf32=False)
    return flags


def _best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _named_device(name: str) -> torch.device:
    usable = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    usable += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    if name not in usable:
        raise BenchError(f"This machine has no device {name!r}. Choose from: {', '.join(usable)}.")
    return torch.device(name)


def _has_native_bfloat16(device: torch.device) -> bool:
    # Where bfloat16 is emulated, it is slower than float32.
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

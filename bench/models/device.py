"""Where networks run, and in which number format."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from ..errors import BenchError, unknown
from . import gpu

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# A guess on the hopeful side, since running out only halves the batch.
_GPU_BYTES_PER_PIXEL = 20_000


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    """The format of networks that attacks run. Sampler arithmetic and scoring use float32."""

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> "Hardware":
        chosen = _best_device() if device == "auto" else _named_device(device)
        if precision == "auto":
            precision = _quickest_precision(chosen)
        if precision not in _DTYPES:
            raise unknown("precision", precision, ["auto", *_DTYPES])
        return cls(chosen, _DTYPES[precision])

    def with_wide_range(self) -> "Hardware":
        """For networks whose values or gradients would leave float16's range."""
        return replace(self, dtype=torch.float32) if self.dtype == torch.float16 else self

    def batch_size(self, side: int) -> int:
        """How many cases to attack at once. On a CPU, more take memory and gain no speed."""
        if self.device.type != "cuda":
            return 8 if side <= 128 or self.device.type == "mps" else 2
        # The driver counts as taken what torch has freed and keeps for reuse.
        kept = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        fits = (torch.cuda.mem_get_info(self.device)[0] + kept) // (_GPU_BYTES_PER_PIXEL * side**2)
        return 1 << min(max(fits, 1), 128).bit_length() - 1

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


@contextmanager
def true_float32() -> Iterator[None]:
    """A GPU rounds float32 convolutions to TF32 by default, and a user may have asked for more."""
    backends: Any = torch.backends
    cudnn, onednn = backends.cudnn, backends.mkldnn
    with ExitStack() as restore:
        if hasattr(cudnn, "conv"):
            for kind in (cudnn.conv, cudnn.rnn, backends.cuda.matmul, onednn.conv, onednn.matmul):
                if kind.fp32_precision not in ("none", "ieee"):
                    restore.callback(setattr, kind, "fp32_precision", kind.fp32_precision)
                    kind.fp32_precision = "ieee"
        else:  # Torch before 2.9 has only the older switches, which later ones may refuse to read.
            restore.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
            restore.callback(
                torch.set_float32_matmul_precision, torch.get_float32_matmul_precision()
            )
            cudnn.allow_tf32 = False
            torch.set_float32_matmul_precision("highest")
        yield


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and faulting it in again costs a tenth."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def with_unit_gradients(network: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
    """Scales each row's gradient up on its way through a float16 network, where it would vanish."""
    if not (batch.requires_grad and torch.is_grad_enabled()):
        return network(batch)
    sizes = []

    def normalised(gradient: Tensor) -> Tensor:
        sizes.append(gradient.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-30))
        return gradient / sizes[-1]

    batch = batch.view_as(batch)
    batch.register_hook(lambda gradient: gradient * sizes.pop())
    output = network(batch)
    output.register_hook(normalised)
    return output


def _best_device() -> torch.device:
    if torch.cuda.is_available() or gpu.is_present():
        return _named_device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _named_device(name: str) -> torch.device:
    if name.startswith("cuda") and gpu.is_present() and not torch.cuda.is_available():
        gpu.require_usable("cuda")
    usable = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    usable += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    if name not in usable:
        raise BenchError(f"This machine has no device {name!r}. Choose from: {', '.join(usable)}.")
    if name.startswith("cuda"):
        gpu.require_usable(name)
    return torch.device(name)


def _quickest_precision(device: torch.device) -> str:
    # Where bfloat16 is emulated, it is slower than float32.
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return "bfloat16" if major >= 8 else "float16" if major == 7 else "float32"
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"

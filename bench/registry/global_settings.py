"""Keeps one plugin's changes to torch's global settings from reaching the others."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

_Setting = tuple[Callable[[], Any], Callable[[Any], object], object]
"""How to read a setting, how to set it, and what it is when torch has just been imported."""


@contextmanager
def torch_settings_kept() -> Iterator[None]:
    """Afterwards they are as they were before. It does not import torch."""
    before = [read() for read, _, _ in _settings()]
    try:
        yield
    finally:
        settings = _settings()
        for (read, write, _), value in zip(
            settings, before or [default for _, _, default in settings], strict=True
        ):
            if read() != value:
                write(value)


def _settings() -> list[_Setting]:
    if not (torch := sys.modules.get("torch")):
        return []
    cudnn, layers = torch.backends.cudnn, torch.nn.modules.module
    # Torch before 2.9 lacks the newer way of setting precision.
    newer = (torch.backends.cuda, torch.backends.mkldnn) if hasattr(cudnn, "conv") else ()
    hooks = [each for name, each in vars(layers).items() if _names_global_hooks(name)]
    return [
        (torch.get_default_dtype, torch.set_default_dtype, torch.float32),
        (lambda: vars(torch._GLOBAL_DEVICE_CONTEXT).get("device_context"), _device(torch), None),
        (torch.is_grad_enabled, torch.set_grad_enabled, True),
        (torch.is_anomaly_enabled, torch.set_anomaly_enabled, False),
        (torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms, False),
        (partial(_precision, torch), torch.set_float32_matmul_precision, "highest"),
        *(_attribute(backend.matmul, "fp32_precision", "none") for backend in newer),
        _attribute(cudnn, "enabled", True),
        _attribute(cudnn, "benchmark", False),
        _attribute(cudnn, "deterministic", False),
        *(
            (partial(torch.is_autocast_enabled, on), partial(torch.set_autocast_enabled, on), False)
            for on in ("cpu", "cuda")
        ),
        *((each.copy, partial(_refill, each), {}) for each in hooks),
    ]


def _names_global_hooks(name: str) -> bool:
    return name.startswith("_global_") and name.endswith("_hooks")


def _precision(torch: Any) -> str:
    try:
        return str(torch.get_float32_matmul_precision())
    except RuntimeError:  # It has been set in the newer way, which is kept too.
        return "highest"


def _device(torch: Any) -> Callable[[Any], None]:
    return lambda context: torch.set_default_device(context and context.device)


def _attribute(owner: object, name: str, default: object) -> _Setting:
    return partial(getattr, owner, name), partial(setattr, owner, name), default


def _refill(hooks: dict[int, Any], content: dict[int, Any]) -> None:
    hooks.clear()
    hooks.update(content)

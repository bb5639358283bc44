"""Tells installed libraries, which no key covers, from users' own code."""

import os
import sysconfig

_FOLDERS = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))
# These stay libraries when they are installed from a checkout, or named as a factory.
_OURS = ("bench", "diffusers", "open_clip", "timm", "torch", "torchvision", "transformers")


def is_installed(file: str) -> bool:
    return file.startswith(_FOLDERS) or "site-packages" in file or "dist-packages" in file


def is_library(module: str) -> bool:
    return module.partition(".")[0] in _OURS

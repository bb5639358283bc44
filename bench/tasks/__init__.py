"""Task files: their schema, their loader and the built-in ones."""

from pathlib import Path

CIFAR10 = Path(__file__).parent / "cifar10" / "task.toml"
PHOTOS = Path(__file__).parent / "photos" / "task.toml"

"""Where `bench train` may write."""

from pathlib import Path

from ..errors import BenchError


def destination(file: Path | None, setting: str, force: bool) -> Path:
    if file is None:
        raise BenchError(f"The task names no place for this. Give it {setting}.")
    if file.exists() and not force:
        raise BenchError(f"{file} exists already. Add --force to replace it.")
    return file

"""What task files and board files have in common: TOML, paths and strict tables."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, ClassVar

from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from ..errors import BenchError, unknown
from ..hub.datasets import is_hub_data

WEIGHTS = "$WEIGHTS"


def weights_folder() -> Path:
    """Where the files lie that are trained or fetched by hand. Task files call it $WEIGHTS."""
    chosen = os.environ.get("BENCH_WEIGHTS") or user_data_path("uae-bench")
    return Path(chosen).expanduser().absolute()


def placed(path: Path, folder: Path) -> Path:
    """A path as a task file in that folder means it."""
    if path.parts[:1] == (WEIGHTS,):
        return weights_folder().joinpath(*path.parts[1:])
    return path if is_hub_data(path) else folder / path.expanduser()


def beside_task_file(path: Path, info: ValidationInfo) -> Path:
    return placed(path, info.context or Path.cwd())


TaskPath = Annotated[Path, AfterValidator(beside_task_file)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    what: ClassVar[str] = "task setting"

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_keys(cls, values: object) -> object:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise unknown(cls.what, key, cls.model_fields)
        return values


def read_toml(file: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BenchError(f"Cannot read {what.lower()} {file}: {error.strerror}.") from error
    except ValueError as error:
        raise BenchError(f"{what} {file} is not valid UTF-8 TOML: {error}.") from error

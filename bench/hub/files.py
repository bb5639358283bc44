"""Downloads chosen files of a model repository.

`snapshot_download` would not do. It fetches every format of the weights that matches, where one is
enough, and it does not say when a pattern matched nothing.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError, safe_open

from ..errors import BenchError, first_line

Files = Sequence[str | tuple[str, ...]]
"""Paths within a repository or folder. Of a tuple, any one will do."""

CLIP_FILES = ("open_clip_config.json", "open_clip_model.safetensors")


def checked_folder(folder: Path, files: Files) -> Path:
    choices = map(_as_choices, files)
    if missing := [names[0] for names in choices if not any((folder / n).is_file() for n in names)]:
        raise BenchError(f"The model folder {folder} lacks {' and '.join(missing)}.")
    return _undamaged(folder, files)


def damaged(file: object) -> BenchError:
    return BenchError(f"{file} is damaged, or is not a model's file. Remove it and fetch it again.")


def download(
    repository: str,
    revision: str | None,
    files: Files,
    offline: bool = False,
) -> Path:
    from huggingface_hub import constants

    commit = revision
    for names in map(_as_choices, files):
        try:
            folder = _first_of(repository, commit, names, offline)
        except Exception as error:  # The hub's errors have no base class in common.
            patterns = " ".join(f"--include {name}" for each in files for name in _as_choices(each))
            raise BenchError(
                f"Cannot download {names[0]} of {repository} ({first_line(error)})\n"
                "On a machine that reaches huggingface.co, run\n"
                f"  hf download {repository} --revision {revision or 'main'} {patterns}\n"
                f"and copy models--{repository.replace('/', '--')} from its Hugging Face cache "
                f"into {constants.HF_HUB_CACHE}."
            ) from error
        commit = folder.name
    return _undamaged(folder, files)


def _undamaged(folder: Path, files: Files) -> Path:
    """Checks here, since each library that loads a folder fails in its own way on a cut file."""
    for file in filter(Path.is_file, (folder / n for names in files for n in _as_choices(names))):
        try:
            if file.suffix == ".safetensors":
                safe_open(file, "numpy")
            elif file.name.endswith("config.json"):
                json.loads(file.read_bytes())
        except (SafetensorError, ValueError) as error:
            raise damaged(file) from error
    return folder


def _as_choices(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _first_of(repository: str, revision: str | None, names: Sequence[str], offline: bool) -> Path:
    """Gets one of the files and returns its snapshot's folder. Cached ones are tried first."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    found = {name: try_to_load_from_cache(repository, name, revision=revision) for name in names}
    errors = []
    for name in sorted(names, key=lambda name: not isinstance(found[name], str)):
        try:
            file = hf_hub_download(repository, name, revision=revision, local_files_only=offline)
            return Path(file).parents[name.count("/")]
        except Exception as error:
            errors.append(error)
    raise errors[0]

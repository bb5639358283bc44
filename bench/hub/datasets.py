"""`hub:OWNER/NAME[@REVISION]/SPLIT`: a data set on the Hugging Face hub."""

from functools import cache
from pathlib import Path

from ..errors import BenchError, first_line

_PREFIX = "hub:"


def is_hub_data(path: Path) -> bool:
    return str(path).startswith(_PREFIX)


@cache
def hub_files(path: Path) -> list[Path]:
    """The split's Parquet files, downloaded first if need be."""
    from huggingface_hub import snapshot_download

    if len(parts := path.as_posix().removeprefix(_PREFIX).split("/")) < 3:
        raise BenchError(f"Name the split too: {_PREFIX}OWNER/NAME/SPLIT, not {path}.")
    repository, _, revision = "/".join(parts[:2]).partition("@")
    split = "/".join(parts[2:])
    patterns = [f"{above}{split}{end}.parquet" for above in ("", "*/") for end in ("", "-*", "/*")]
    try:
        folder = Path(
            snapshot_download(
                repository, repo_type="dataset", revision=revision or None, allow_patterns=patterns
            )
        )
    except Exception as error:  # The hub's errors have no base class in common.
        raise BenchError(
            f"Cannot download the data set {repository} ({first_line(error)}). Run `bench fetch` "
            "on a machine that reaches huggingface.co."
        ) from error
    files = sorted({file for p in patterns for file in folder.glob(p.replace("*/", "**/"))})
    if len(folders := sorted({str(file.parent.relative_to(folder)) for file in files})) != 1:
        raise BenchError(
            f"{repository} has Parquet files of the split {split!r} in {len(folders)} folders "
            f"{folders}. Name one, as in {_PREFIX}{repository}/FOLDER/SPLIT."
        )
    return files

"""Images by the hash of their content, decoded only when something has to look at them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..data.listing import image_files
from ..errors import BenchError
from ..store.entry import Entry
from ..store.store import Store


@dataclass(frozen=True)
class Picture:
    id: str
    source: Callable[[], Path | bytes]
    clean: "Picture | None" = None

    @classmethod
    def stored(cls, entry: Entry, clean: Entry | None = None) -> "Picture":
        return cls(pixels_id(entry), entry.payload, cls.stored(clean) if clean else None)


def pixels_id(entry: Entry) -> str:
    return str(entry.record.get("pixels", entry.checksum))


def folder_pictures(folder: Path, store: Store) -> dict[str, Picture]:
    """Every image below a folder, by its path there."""
    if not (files := image_files(folder)):
        raise BenchError(f"{folder} holds no images.")
    return {
        file.relative_to(folder).as_posix(): Picture(store.content(file), file.absolute)
        for file in files
    }

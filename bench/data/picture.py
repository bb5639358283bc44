"""An image known by the hash of its content, and decoded only when something has to look at it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..errors import BenchError
from ..store.entry import Entry
from ..store.store import Store
from .listing import image_files


@dataclass(frozen=True)
class Picture:
    id: str
    source: Callable[[], Path | bytes]
    clean: "Picture | None" = None
    """The image that it was made from, if that is known."""

    @classmethod
    def stored(cls, entry: Entry, clean: Entry | None = None) -> "Picture":
        return cls(pixels_id(entry), entry.payload, cls.stored(clean) if clean else None)

    @property
    def pair_id(self) -> str:
        return f"{self.id}-{self.clean.id}" if self.clean else self.id


def pixels_id(entry: Entry) -> str:
    return str(entry.record.get("pixels", entry.checksum))


def folder_pictures(folder: Path, store: Store) -> dict[str, Picture]:
    """Maps the relative path of every image below a folder to its picture."""
    if not (files := image_files(folder)):
        raise BenchError(f"{folder} holds no images.")
    return {
        file.relative_to(folder).as_posix(): Picture(store.content(file), file.absolute)
        for file in files
    }

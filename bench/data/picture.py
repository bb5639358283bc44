"""An image known by the hash of its content, and decoded only when something has to look at it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..errors import BenchError
from ..store.entry import Entry
from ..store.store import Store
from .folder import ImageFolder
from .listing import id_of, is_array_file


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


def named_pictures(path: Path, store: Store) -> list[tuple[str, Picture]]:
    """Every image of a folder, a pattern or an array file, after its name or its row."""
    content = cache(store.content)
    if is_array_file(path):
        from .arrays import read_rows

        rows = (image for image, _ in read_rows(path))
        return [(f"row {i.row}", Picture(id_of(i, content), i.read_bytes)) for i in rows]
    folder = ImageFolder(path)
    if not folder.images:
        raise BenchError(f"{path} holds no images.")
    folder.require_one_kind(list(folder.images.values()))
    return [(name, Picture(content(file), file.absolute)) for file, name in folder.images.items()]

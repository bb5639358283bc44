"""Takes over what 0.2.0 cached for outside code, which kept no record of what that code read."""

from collections.abc import Callable, Iterable

from ..store.shelf import Shelf
from ..store.store import Store


def inherit(
    shelf: Shelf, key: str, names: Iterable[str], store: Store, try_out: Callable[[], object]
) -> None:
    """The old entries still hold if the code reads nothing, since their key has its source.

    `try_out` runs the code a little, which shows what it reads.
    """
    if store.name_on_disk(key) == key or store.has_inputs(key):
        return
    old = Shelf(shelf.folder.with_name(key))
    if entries := {name: entry for name in names if (entry := old.get(name))}:
        try_out()
        if not store.has_inputs(key):
            for name, entry in entries.items():
                shelf.put(name, entry.record, entry.payload())

"""Small per-image results, stored a batch to a file so that thousands load at once."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from ..keys import key_of
from ..progress import tracked
from .entry import Record
from .shelf import Shelf

Item = TypeVar("Item")


def look_up(
    shelf: Shelf,
    items: Mapping[str, Item],
    compute: Callable[[list[Item]], list[Record]],
    batch_size: int,
    title: str,
) -> dict[str, Record]:
    """A record for each item's id. Those that the shelf lacks are computed and stored."""
    known: dict[str, Record] = {}
    for name in shelf.names():
        if entry := shelf.get(name):
            known |= {id_: record for id_, record in entry.record.items() if id_ in items}
    missing = [id_ for id_ in items if id_ not in known]
    for start in tracked(title, range(0, len(missing), batch_size)) if missing else ():
        ids = missing[start : start + batch_size]
        records = compute([items[id_] for id_ in ids])
        known |= shelf.put(key_of(ids), dict(zip(ids, records, strict=True))).record
    return {id_: known[id_] for id_ in items}

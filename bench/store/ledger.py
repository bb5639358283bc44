"""Small per-image results, stored a batch to a file so that thousands load at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ..keys import key_of
from ..progress import tracked
from .entry import Record
from .shelf import Shelf

Item = TypeVar("Item")


def look_up(
    shelf: Shelf,
    ids: Sequence[str],
    items: Iterable[Item],
    compute: Callable[[list[Item]], list[Record]],
    batch_size: int,
    title: str,
    is_enough: Callable[[Item, Record], bool] = lambda item, record: True,
    also: Sequence[Shelf] = (),
) -> list[Record]:
    """The record under each item's id. Those that the shelf lacks are computed and stored.

    `also` are other shelves that may hold some. They are only read.
    """
    wanted, known = dict(zip(ids, items, strict=True)), dict[str, Record]()
    for each in (*also, shelf):
        for entry in filter(None, map(each.get, each.names())):
            found = ((id_, record) for id_, record in entry.record.items() if id_ in wanted)
            known |= {id_: record for id_, record in found if is_enough(wanted[id_], record)}
    missing = [id_ for id_ in wanted if id_ not in known]
    for start in tracked(title, range(0, len(missing), batch_size)) if missing else ():
        batch = missing[start : start + batch_size]
        records = compute([wanted[id_] for id_ in batch])
        known |= shelf.put(key_of(batch, records), dict(zip(batch, records, strict=True))).record
    return [known[id_] for id_ in ids]

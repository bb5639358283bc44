"""`bench cache`."""

import sys
from pathlib import Path

import click

from ..store import upkeep
from ..store.entry import FORMAT_VERSION
from ..store.store import KINDS, Store
from . import options


@click.group()
def cache() -> None:
    """Show, verify or prune the cache."""


@cache.command()
@options.cache
def show(cache: Path | None) -> None:
    """Say where the cache is and what it holds."""
    store = Store(cache)
    holdings = upkeep.holdings(store)
    click.echo(f"{store.folder} (format {FORMAT_VERSION})")
    for kind in KINDS:
        shelves = [holding for holding in holdings if holding.kind == kind]
        _line(kind, shelves)
        if kind in ("cases", "prepared", "images"):
            for shelf in sorted(shelves, key=lambda shelf: shelf.label):
                _line(f"  {shelf.label}", [shelf])


@cache.command()
@options.cache
def verify(cache: Path | None) -> None:
    """Check every entry against its checksum. Exits 1 if any is damaged."""
    store = Store(cache)
    damaged = upkeep.damaged_entries(store)
    for path in damaged:
        click.echo(f"damaged: {path}")
    entries = sum(holding.entries for holding in upkeep.holdings(store))
    click.echo(f"{len(damaged)} of {entries} entries are damaged.")
    if damaged:
        click.echo("A run recomputes those that it needs. `bench cache prune` removes them all.")
        sys.exit(1)


@cache.command()
@click.option(
    "--older-than",
    type=click.FloatRange(0),
    metavar="DAYS",
    help="Also remove results that no run has used for this long. 0 empties the cache.",
)
@click.option("--dry-run", is_flag=True, help="List what would go, and remove nothing.")
@options.cache
def prune(older_than: float | None, dry_run: bool, cache: Path | None) -> None:
    """Remove damaged entries and the partial files of killed runs."""
    doomed = upkeep.prune(Store(cache), older_than, dry_run)
    for path, what in doomed.items():
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {path} ({what})")
    if not doomed:
        click.echo("Nothing to remove.")


def _line(title: str, holdings: list[upkeep.Holding]) -> None:
    entries = sum(holding.entries for holding in holdings)
    megabytes = sum(holding.size for holding in holdings) / 1e6
    click.echo(f"{entries:>8} entries {megabytes:>9.2f} MB  {title}")

"""A board's audit.json: what its judges said of the probes made from its first cases."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from .. import probes
from ..errors import blaming
from ..pipeline.audit import Audit
from ..store.entry import write_atomically
from .result import Bits, Protocol, Stored, bits, differences

AUDITED_CASES = 50
AUDIT_FILE = "audit.json"


class StoredAudit(Stored):
    format: Literal[1]
    protocol: Protocol
    accepted: dict[str, Bits]

    @model_validator(mode="after")
    def _has_each_probe_for_each_case(self) -> Self:
        if {*map(len, self.accepted.values())} != {
            len(self.accepted.get(probes.CLEAN, "")) or None
        }:
            raise ValueError("its probes do not all have the clean probe's cases")
        return self


def read_audit(board_folder: Path, protocol: Protocol) -> Audit | None:
    """The stored audit, unless it is of other judges or cases than the protocol's."""
    if not (file := board_folder / AUDIT_FILE).exists():
        return None
    with blaming(f"{file} is not an audit of this release"):
        stored = StoredAudit.model_validate_json(file.read_text(encoding="utf-8-sig"))
    if differences(protocol | {"probes": probes.VERSION}, stored.protocol):
        return None
    return Audit({probe: [bit == "1" for bit in each] for probe, each in stored.accepted.items()})


def write_audit(board_folder: Path, audit: Audit, protocol: Protocol) -> None:
    own = {name: protocol[name] for name in ("cases", "judges")} | {"probes": probes.VERSION}
    accepted = {probe: bits(each) for probe, each in audit.accepted.items()}
    stored = StoredAudit(format=1, protocol=own, accepted=accepted)
    write_atomically(board_folder / AUDIT_FILE, stored.model_dump_json(indent=1).encode() + b"\n")

"""The files of a pack, and their forms.

The close's leaf has the hash of the manifest, and the manifest has that of every other file but the seal. The seal
proves that leaf, so it is made afterwards, and has exactly one spelling instead.
"""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any, Literal

import msgspec

from bunkerflow.audit.tlog.proofs import Proof
from landing.closes.pack.figures import Figures

MANIFEST, SEAL = "manifest.json", "seal.json"
WORKBOOK, DEALS, TOTALS, OPEN_ITEMS = "close.xlsx", "deals.csv", "totals.csv", "open-items.csv"
CHANGES, EVENTS, DECISIONS, SETTINGS = "deals.jsonl", "events.jsonl", "decisions.jsonl", "settings.json"

MOST_BYTES = 2**30
"""Of a pack, packed or unpacked."""
ACTION = "close"

Files = Mapping[str, bytes]

_encode = msgspec.json.Encoder(decimal_format="number").encode


class Unsound(Exception):
    """A pack is not what was closed, or cannot be read. The text names the file."""


class Listed(msgspec.Struct, frozen=True):
    size: int
    sha256: str

    @classmethod
    def of(cls, content: bytes) -> "Listed":
        return cls(len(content), sha256(content).hexdigest())


class Manifest(msgspec.Struct, frozen=True, rename="camel"):
    format: Literal[1]
    month: str
    previous_manifest_sha256: str | None
    checkpoint: str
    """The log as it was closed. The proofs of events and decisions lead to it."""
    keys: list[str]
    files: dict[str, Listed]


class Closed(msgspec.Struct, frozen=True, rename="camel"):
    """What the close's act records."""

    month: str
    manifest_sha256: str
    log_size: int
    closed: Figures
    earlier_periods: Figures
    """The part of `closed` that is dated before the month."""
    open_items: int


class Seal(msgspec.Struct, frozen=True):
    keys: list[str]
    """Those that have signed the checkpoint."""
    checkpoint: str
    close: Proof
    consistency: list[bytes]
    """From the manifest's checkpoint. Empty if the log has been restarted since."""


class Proven(msgspec.Struct, frozen=True, gc=False):
    """A leaf, as it is and so readable, with its proof."""

    leaf: msgspec.Raw
    index: int
    proof: list[bytes]


def subject(month: str) -> str:
    return f"month {month}"


def as_json(value: Any) -> bytes:
    return msgspec.json.format(_encode(value)) + b"\n"


def as_lines(values: Iterable[Any]) -> bytes:
    return b"".join(_encode(each) + b"\n" for each in values)

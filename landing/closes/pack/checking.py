"""Checks a pack against keys that its reader trusts. Nothing large is unpacked until a signature vouches for it."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple

import msgspec

from bunkerflow.audit.tlog import merkle, notes, proofs
from landing.closes.pack import changes, contents, tables
from landing.closes.pack.changes import Change
from landing.closes.pack.contents import Closed, Listed, Manifest, Proven, Seal, Unsound
from landing.closes.pack.evidence import Act, Evidence, decode_act
from landing.closes.pack.figures import FixedDeal
from landing.deals.configuration import Rules

MOST_HEAD_BYTES = 2**20
"""Of the seal and of the manifest."""

Read = Callable[[str, int], bytes]
"""Returns a file by its name, if it has no more than so many bytes."""


class Verified(NamedTuple):
    act: Act
    close: Closed
    manifest: Manifest
    events: int
    decisions: int


def verify(read: Read, trusted: Sequence[notes.Verifier]) -> Verified:
    """Raises `Unsound`."""
    with _blaming(contents.SEAL):
        seal, sealed_in = _seal(read(contents.SEAL, MOST_HEAD_BYTES), trusted)
        act = decode_act(seal.close.leaf)
        close = msgspec.json.decode(act.after, type=Closed)
        if (act.action, act.subject) != (contents.ACTION, contents.subject(close.month)):
            raise ValueError("its leaf is not a close")
    manifest = manifest_of(read, close)
    with _blaming(contents.MANIFEST):
        closed_in = notes.verify(manifest.checkpoint, map(notes.Verifier.parse, manifest.keys))
        if (manifest.month, closed_in.size) != (close.month, close.log_size):
            raise ValueError("it has another month or size of log than the close")
    with _blaming(contents.SEAL):
        if len({key in manifest.keys for key in seal.keys}) > 1:
            raise ValueError("one of its keys has been replaced")
        grown = merkle.extends(sealed_in.root, sealed_in.size, closed_in.root, closed_in.size, seal.consistency)
        if not (grown if sealed_in.origin == closed_in.origin else not seal.consistency):
            raise ValueError("its checkpoint does not extend the manifest's")
    for name in manifest.files:
        listed_file(read, manifest, name)
    return Verified(act, close, manifest, *recompute(lambda name: listed_file(read, manifest, name), close, closed_in))


def manifest_of(read: Read, close: Closed) -> Manifest:
    content = read(contents.MANIFEST, MOST_HEAD_BYTES)
    if Listed.of(content).sha256 != close.manifest_sha256:
        raise Unsound(f"{contents.MANIFEST} has been changed, or {contents.SEAL} is another close's.")
    with _blaming(contents.MANIFEST):
        manifest = msgspec.json.decode(content, type=Manifest)
        if sum(each.size for each in manifest.files.values()) > contents.MOST_BYTES:
            raise ValueError("its files are over the limit of 1 GiB")
    return manifest


def listed_file(read: Read, manifest: Manifest, name: str) -> bytes:
    if name not in manifest.files:
        raise Unsound(f"{name} is missing from the manifest.")
    if Listed.of(content := read(name, manifest.files[name].size)) != manifest.files[name]:
        raise Unsound(f"{name} has been changed: it does not have the hash that the manifest gives.")
    return content


def read_changes(content: bytes) -> list[Change]:
    with _blaming(contents.CHANGES):
        return msgspec.json.Decoder(Change).decode_lines(content)


def recompute(file: Callable[[str], bytes], close: Closed, checkpoint: notes.Checkpoint) -> tuple[int, int]:
    """Proves each leaf, matches them again and adds the deals up. Returns the numbers of events and decisions."""
    with _blaming(contents.SETTINGS):
        evidence = Evidence(msgspec.json.decode(file(contents.SETTINGS), type=Rules))
    events, decisions = (
        _prove(name, file(name), checkpoint, evidence) for name in (contents.EVENTS, contents.DECISIONS)
    )
    stated = read_changes(file(contents.CHANGES))
    with _blaming(contents.CHANGES):
        if odd := disputed(evidence.deals(evidence.trades), stated, close.month):
            raise ValueError(f"deal {odd[0]} does not follow from the events")
    lines = list(changes.lines(stated, close.month))
    for name, table in {contents.DEALS: tables.of_deals(lines), contents.TOTALS: tables.of_totals(lines)}.items():
        if file(name) != tables.as_csv(table):
            raise Unsound(f"{name} does not follow from the events.")
    if (tables.closed(lines), tables.earlier(lines)) != (close.closed, close.earlier_periods):
        raise Unsound(f"{contents.SEAL}: the close's figures do not follow from the events.")
    return events, decisions


def disputed(deals: Iterable[FixedDeal], stated: Sequence[Change], month: str) -> list[str]:
    """Returns the ids on which a match and a close disagree.

    A match may also hold deals of earlier months that are no concern of the close.
    """
    concerned = set().union(*(each.keys for each in stated))
    claimed = {each.after.id: each.after for each in stated if each.after}
    found = {
        each.id: each for each in deals if each.counts_by(month) and (each.month == month or each.keys & concerned)
    }
    return sorted(id for id in claimed | found if claimed.get(id) != found.get(id))


def _prove(name: str, content: bytes, checkpoint: notes.Checkpoint, evidence: Evidence) -> int:
    count, decode = 0, msgspec.json.Decoder(Proven).decode
    with _blaming(name):
        for each in map(decode, BytesIO(content)):
            if not merkle.includes(checkpoint.root, checkpoint.size, each.index, leaf := bytes(each.leaf), each.proof):
                raise ValueError(f"the proof of {proofs.name_of(leaf)!a} is false")
            evidence.add(leaf)
            count += 1
    return count


def _seal(content: bytes, trusted: Sequence[notes.Verifier]) -> tuple[Seal, notes.Checkpoint]:
    """Checks every signature, trusted or not, and every spelling, since no hash covers this file."""
    seal = msgspec.json.decode(content, type=Seal)
    proofs.verify(seal.close, seal.checkpoint, trusted)
    keys = list(map(notes.Verifier.parse, seal.keys))
    signed = [line.split(" ")[1:] for line in seal.checkpoint.partition("\n\n")[2].splitlines()]
    if (
        contents.as_json(seal) != content
        or [(key.algorithm, str(key)) for key in keys]
        != list(zip([notes.ED25519, notes.ML_DSA], seal.keys, strict=True))
        or [(name, b64decode(text)[:4]) for name, text in signed] != [(key.name, key.id) for key in keys]
        or any(b64encode(b64decode(text)).decode() != text for _, text in signed)
    ):
        raise ValueError("it has been changed")
    return seal, notes.verify(seal.checkpoint, keys)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError, msgspec.DecodeError) as error:
        raise Unsound(f"{name}: {ascii(str(error))[1:-1][:300].rstrip('.')}.") from None

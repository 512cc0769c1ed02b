"""What regions send each other. Each signs its own statement, so whoever passes one on cannot change it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, TypeVar
from uuid import UUID

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from bunkerflow.contract.problems import quote
from bunkerflow.orders.errors import Invalid
from bunkerflow.orders.models import Region
from bunkerflow.orders.regions.config import NAME_PATTERN
from bunkerflow.orders.regions.counter import MOST_KG, Counter, Kilograms, Tally
from bunkerflow.orders.stock.resources import ID_PATTERN

Name = Annotated[str, msgspec.Meta(pattern=rf"\A{NAME_PATTERN}\Z")]
ResourceId = Annotated[str, msgspec.Meta(pattern=ID_PATTERN)]
Hex = Annotated[str, msgspec.Meta(pattern=r"\A(?:[0-9a-f]{2}){0,64}\Z")]
Count = Annotated[int, msgspec.Meta(ge=0, le=MOST_KG)]
T = TypeVar("T")

_PURPOSE = b"bunkerflow region statement\n"
_MOST_REGIONS = 100


class InvalidState(Invalid):
    def __init__(self, reason: str) -> None:
        super().__init__("invalid_state", f"The state is refused whole: {reason}.")


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: ResourceId
    name: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]{1,200}\Z")]
    tally: Tally
    held_by: list[UUID] = []
    """The oldest workflows that hold some of it. After a restore, they tell which are certain to hold it still."""


class Statement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A region's own account of every resource, by its id in upper case."""

    region: Name
    generation: Count = 0
    version: Count = 0
    resources: dict[str, Entry] = {}


class Signed(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    public_key: Hex
    statement: str
    signature: Hex


class Want(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Asks for a transfer of up to so much. The key makes a repeated message give nothing more."""

    key: Hex
    resource: ResourceId
    kilograms: Kilograms


class Message(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """A request or its reply: all the statements that the sender has."""

    sender: Name
    to: Name
    public_key: Hex
    challenge: Hex
    answering: Hex
    statements: Annotated[list[Signed], msgspec.Meta(max_length=_MOST_REGIONS)]
    want: Want | None = None


def decode(raw: bytes | str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(raw, type=kind)
    except (ValueError, RecursionError) as error:
        raise InvalidState(f"it is malformed ({str(error)[:200]!r})") from None


def new_private_key() -> str:
    return Ed25519PrivateKey.generate().private_bytes_raw().hex()


def sign(statement: Statement, private_key: str) -> Signed:
    key, text = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(private_key)), msgspec.json.encode(statement)
    return Signed(key.public_key().public_bytes_raw().hex(), text.decode(), key.sign(_PURPOSE + text).hex())


def verify(signed: Signed) -> Statement:
    """Reads a statement, or raises `InvalidState`. Whose key signed it is the caller's to check."""
    statement = decode(signed.statement, Statement)
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signed.public_key))
        key.verify(bytes.fromhex(signed.signature), _PURPOSE + signed.statement.encode())
    except (InvalidSignature, ValueError):
        raise InvalidState(f"the statement of {statement.region} does not match its signature") from None
    for shared_id, entry in statement.resources.items():
        if shared_id != entry.id.upper():
            raise InvalidState(f"{statement.region} lists {entry.id} as {quote(shared_id)}")
        if not all(re.fullmatch(NAME_PATTERN, taker) for taker in entry.tally.given):
            raise InvalidState(f"{statement.region} gives {entry.id} to something that is no region's name")
    return statement


def store(name: str, signed: Signed) -> None:
    Region.objects.update_or_create(name=name, defaults=msgspec.structs.asdict(signed))


def stored() -> dict[str, Statement]:
    rows = Region.objects.exclude(statement="").values_list("name", "statement")
    return {name: decode(text, Statement) for name, text in rows}


def counters(statements: Iterable[Statement]) -> dict[str, Counter]:
    """Each resource's counter, as these statements tell it."""
    tallies: dict[str, dict[str, Tally]] = defaultdict(dict)
    for statement in statements:
        for shared_id, entry in statement.resources.items():
            tallies[shared_id][statement.region] = entry.tally
    return dict(tallies)

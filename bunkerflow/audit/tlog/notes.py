"""Checkpoints as signed notes, in the formats of c2sp.org/tlog-checkpoint and c2sp.org/signed-note."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PrivateKey, MLDSA65PublicKey

MOST_BYTES = 256 * 1024
SECRET_BYTES = 64
"""A secret is the seed of an Ed25519 key, followed by that of an ML-DSA key."""

ED25519, ML_DSA = "Ed25519", "ML-DSA-65"
# The format gives ML-DSA-65 no number, and keeps 0xff, followed by a longer name, for such cases.
_TYPES = {ED25519: b"\x01", ML_DSA: b"\xffML-DSA-65"}
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)?"
_SIGNATURE = re.compile(rf"— ([^\s+]+) ({_BASE64})\n")
_NOTE = re.compile(
    r"(?P<text>(?P<origin>.+)\n(?P<size>0|[1-9][0-9]{0,18})\n(?P<root>[A-Za-z0-9+/]{43}=)\n)"
    rf"\n(?P<signatures>(?:{_SIGNATURE.pattern})+)"
)


class Invalid(ValueError):
    """A key, a checkpoint or a proof is malformed, or does not show what it claims."""


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes


@dataclass(frozen=True)
class Verifier:
    """A public key. `str` gives it as `name+hash+base64`."""

    name: str
    algorithm: str
    public_key: bytes

    @classmethod
    def parse(cls, text: str) -> "Verifier":
        if parts := re.fullmatch(rf"([^\s+]+)\+[0-9a-f]{{8}}\+({_BASE64})", text.strip()):
            for algorithm, prefix in _TYPES.items():
                if str(key := cls(parts[1], algorithm, b64decode(parts[2]).removeprefix(prefix))) == parts[0]:
                    return key
        raise Invalid("This is not a verifier key. `bunkerflow audit keys` prints them, as name+hash+base64.")

    @property
    def id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + _TYPES[self.algorithm] + self.public_key).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(_TYPES[self.algorithm] + self.public_key).decode()}"

    def accepts(self, text: bytes, signature: bytes) -> bool:
        kind = Ed25519PublicKey if self.algorithm == ED25519 else MLDSA65PublicKey
        try:
            kind.from_public_bytes(self.public_key).verify(signature, text)
        except (InvalidSignature, ValueError):
            return False
        return True


class Signer:
    """Signs with both algorithms, under one name."""

    def __init__(self, name: str, secret: bytes) -> None:
        keys: dict[str, Ed25519PrivateKey | MLDSA65PrivateKey] = {
            ED25519: Ed25519PrivateKey.from_private_bytes(secret[:32]),
            ML_DSA: MLDSA65PrivateKey.from_seed_bytes(secret[32:]),
        }
        self._keys = {Verifier(name, kind, key.public_key().public_bytes_raw()): key for kind, key in keys.items()}
        self.verifiers = list(self._keys)

    def sign(self, checkpoint: Checkpoint) -> str:
        text = f"{checkpoint.origin}\n{checkpoint.size}\n{b64encode(checkpoint.root).decode()}\n"
        signed = ((public.name, public.id + key.sign(text.encode())) for public, key in self._keys.items())
        return f"{text}\n" + "".join(f"— {name} {b64encode(signature).decode()}\n" for name, signature in signed)


def read(note: str) -> Checkpoint:
    """Returns what a note says, without checking who says it. Raises `Invalid`."""
    parts = _parts(note)
    return Checkpoint(parts["origin"], int(parts["size"]), b64decode(parts["root"]))


def verify(note: str, trusted: Iterable[Verifier]) -> Checkpoint:
    """Returns what a note says, if a trusted key has signed it and no signature of one is false. Raises `Invalid`."""
    parts, keys, is_signed = _parts(note), {(key.name, key.id): key for key in trusted}, False
    for name, encoded in _SIGNATURE.findall(parts["signatures"]):
        signature = b64decode(encoded)
        if key := keys.get((name, signature[:4])):
            if not key.accepts(parts["text"].encode(), signature[4:]):
                raise Invalid(f"The checkpoint's {key.algorithm} signature is false.")
            is_signed = True
    if not is_signed:
        raise Invalid("The checkpoint is signed by none of the trusted keys.")
    return read(note)


def _parts(note: str) -> re.Match[str]:
    if len(note) <= MOST_BYTES and note.replace("\n", "").isprintable() and (parts := _NOTE.fullmatch(note)):
        return parts
    raise Invalid("This is not a checkpoint: an origin, a size and a root, a blank line, and signature lines.")

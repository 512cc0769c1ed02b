"""Encrypts a pack for one reader, by HPKE (RFC 9180) with the hybrid of ML-KEM-768 and X25519.

The file is one line that names the close, and then HPKE's output. That line is HPKE's `info`, so it cannot be changed.
"""

import secrets
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey, MLKEM768PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from landing.closes.pack.contents import Unsound

MARK = b"bunkerflow-encrypted-pack/1 "
MOST_KEY_BYTES = 4096
PUBLIC, _SECRET = "bunkerflow-reader:", "BUNKERFLOW-READER-SECRET:"

Reader = hpke.MLKEM768X25519PublicKey
Identity = hpke.MLKEM768X25519PrivateKey

_SUITE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
# The hybrid has no form of its own, so a key is its ML-KEM half followed by its X25519 half.
_SEED_BYTES, _X25519_BYTES = 64, 32


def new_keys() -> tuple[str, str]:
    """Returns an identity, and its public key."""
    secret = secrets.token_bytes(_SEED_BYTES + _X25519_BYTES)
    public = b"".join(half.public_key().public_bytes_raw() for half in _halves(secret))
    return _SECRET + b64encode(secret).decode(), PUBLIC + b64encode(public).decode()


def reader(text: str) -> Reader:
    """Raises `ValueError`."""
    try:
        raw = _decoded(PUBLIC, text)
        lattice, curve = raw[:-_X25519_BYTES], raw[-_X25519_BYTES:]
        key = Reader(MLKEM768PublicKey.from_public_bytes(lattice), X25519PublicKey.from_public_bytes(curve))
        _SUITE.encrypt(b"", key)  # some keys are refused only in use
    except ValueError:
        raise ValueError("This is not a reader's public key, as `bunkerflow reader_key` prints it.") from None
    return key


def identity(text: str) -> Identity:
    """Raises `ValueError`."""
    try:
        return Identity(*_halves(_decoded(_SECRET, text)))
    except ValueError:
        raise ValueError("This is not an identity, as `bunkerflow reader_key` writes it.") from None


def heading(manifest_sha256: str) -> bytes:
    return MARK + manifest_sha256.encode() + b"\n"


def encrypt(pack: bytes, manifest_sha256: str, to: Reader) -> bytes:
    return heading(manifest_sha256) + _SUITE.encrypt(pack, to, heading(manifest_sha256))


def decrypt(content: bytes, key: Identity) -> bytes:
    end = content.find(b"\n", 0, 200) + 1
    try:
        return _SUITE.decrypt(memoryview(content)[end:], key, content[:end])
    except (InvalidTag, ValueError):
        raise Unsound("The pack was encrypted for another identity, or has been changed.") from None


def _halves(secret: bytes) -> tuple[MLKEM768PrivateKey, X25519PrivateKey]:
    seed, curve = secret[:_SEED_BYTES], secret[_SEED_BYTES:]
    return MLKEM768PrivateKey.from_seed_bytes(seed), X25519PrivateKey.from_private_bytes(curve)


def _decoded(prefix: str, text: str) -> bytes:
    """A mail program may have broken the key into lines."""
    if not (joined := "".join(text.split())).startswith(prefix):
        raise ValueError(prefix)
    return b64decode(joined.removeprefix(prefix), validate=True)

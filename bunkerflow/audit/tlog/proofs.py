"""A leaf with its proof, as it is handed to an auditor and checked there."""

import re
from collections.abc import Iterable

import msgspec

from bunkerflow.audit.tlog import merkle, notes

_HEAD = re.compile(rb'\{"kind":"(\w+)","\w+":"?([^",]*)')


class Proof(msgspec.Struct, frozen=True, rename="camel"):
    """msgspec writes and reads it in the API's form, with base64 for bytes."""

    leaf: bytes
    index: int
    tree_size: int
    proof: list[bytes]

    def holds_in(self, checkpoint: notes.Checkpoint) -> bool:
        is_of_it = self.tree_size == checkpoint.size
        return is_of_it and merkle.includes(checkpoint.root, checkpoint.size, self.index, self.leaf, self.proof)


def verify(proof: Proof, note: str, trusted: Iterable[notes.Verifier]) -> bytes:
    """Returns the leaf, if it is in the tree that a trusted key has signed. Raises `notes.Invalid`."""
    if not proof.holds_in(notes.verify(note, trusted)):
        raise notes.Invalid("The proof does not lead from the leaf to the checkpoint's root.")
    return proof.leaf


def name_of(leaf: bytes) -> str:
    """Returns a leaf's first two values, its kind and its id, as in `act 7`."""
    head = _HEAD.match(leaf)
    return (head[1] + b" " + head[2]).decode(errors="replace") if head else "a malformed leaf"

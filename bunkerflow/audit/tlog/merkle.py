"""The Merkle tree of RFC 9162, section 2.1: its hashes, and making and checking its proofs."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

HASH_SIZE = 32
EMPTY_ROOT = sha256().digest()

Nodes = Callable[[int, int], bytes]
"""Given a height and a number, the hash of the complete subtree whose first leaf is `number * 2**height`."""


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def levels(hashes: Sequence[bytes]) -> list[Sequence[bytes]]:
    """Returns, by height, the hashes of all complete subtrees over these."""
    found = [hashes]
    while len(below := found[-1]) > 1:
        found.append(list(map(node_hash, below[::2], below[1::2])))
    return found


def root(nodes: Nodes, size: int) -> bytes:
    return _hash_of(nodes, 0, size) if size else EMPTY_ROOT


def inclusion_proof(nodes: Nodes, index: int, size: int) -> list[bytes]:
    return [_hash_of(nodes, *sibling) for sibling in _siblings(index, size)]


def consistency_proof(nodes: Nodes, old_size: int, size: int) -> list[bytes]:
    if old_size in (0, size):
        return []
    last, siblings = _consistency_path(old_size, size)
    return [_hash_of(nodes, *each) for each in ([last] if last[0] else []) + siblings]


def includes(root: bytes, size: int, index: int, leaf: bytes, proof: Sequence[bytes]) -> bool:
    """Says whether the proof puts the leaf at this index of the tree with this root and size."""
    if not 0 <= index < size or not _fits(proof, siblings := _siblings(index, size)):
        return False
    found = leaf_hash(leaf)
    for (start, _), sibling in zip(siblings, proof, strict=True):
        found = node_hash(sibling, found) if start < index else node_hash(found, sibling)
    return found == root


def extends(root: bytes, size: int, old_root: bytes, old_size: int, proof: Sequence[bytes]) -> bool:
    """Says whether the proof shows the old tree to be the beginning of this one."""
    if not 0 <= old_size <= size:
        return False
    if old_size in (0, size):
        return not proof and old_root == (root if old_size else EMPTY_ROOT)
    last, siblings = _consistency_path(old_size, size)
    path = list(proof) if last[0] else [old_root, *proof]
    if not _fits(path, [last, *siblings]):
        return False
    old = new = path[0]
    for (start, _), sibling in zip(siblings, path[1:], strict=True):
        if start < old_size:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
        else:
            new = node_hash(new, sibling)
    return (old, new) == (old_root, root)


class Frontier:
    """Works out a root from leaf hashes that pass by in order, keeping one hash per height."""

    def __init__(self) -> None:
        self.size = 0
        self._last: dict[int, bytes] = {}

    def add(self, hashed: bytes) -> None:
        height = 0
        while self.size >> height & 1:
            hashed, height = node_hash(self._last[height], hashed), height + 1
        self._last[height] = hashed
        self.size += 1

    @property
    def root(self) -> bytes:
        return root(lambda height, _: self._last[height], self.size)


Span = tuple[int, int]
"""The leaves from the first index up to, but not including, the second."""


def _middle(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def _hash_of(nodes: Nodes, start: int, end: int) -> bytes:
    if (end - start).bit_count() == 1:
        height = (end - start).bit_length() - 1
        return nodes(height, start >> height)
    middle = _middle(start, end)
    return node_hash(_hash_of(nodes, start, middle), _hash_of(nodes, middle, end))


def _descent(index: int, size: int) -> Iterator[tuple[Span, Span]]:
    """Yields, from the root down, each subtree that holds the leaf, with its sibling."""
    start, end = 0, size
    while end - start > 1:
        middle = _middle(start, end)
        halves = (start, middle), (middle, end)
        (start, end), sibling = halves if index < middle else halves[::-1]
        yield (start, end), sibling


def _siblings(index: int, size: int) -> list[Span]:
    return [sibling for _, sibling in _descent(index, size)][::-1]


def _consistency_path(old_size: int, size: int) -> tuple[Span, list[Span]]:
    """Returns the largest subtree that ends where the old tree does, and the siblings on the way up from it."""
    siblings = []
    for subtree, sibling in _descent(old_size - 1, size):
        siblings.append(sibling)
        if subtree[1] == old_size:
            break
    return subtree, siblings[::-1]


def _fits(proof: Sequence[bytes], spans: Sequence[Span]) -> bool:
    return len(proof) == len(spans) and all(len(each) == HASH_SIZE for each in proof)

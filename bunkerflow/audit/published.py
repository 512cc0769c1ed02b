"""The log as its latest checkpoint has it: keys, leaves and proofs. Reading it needs no private key."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import msgspec

from bunkerflow.audit.models import Log, Position
from bunkerflow.audit.tlog import merkle, notes, proofs
from bunkerflow.audit.tlog.proofs import Proof
from bunkerflow.audit.tree import TILE_WIDTH, Damaged, Tree


class NotSealedYet(Exception):
    """No checkpoint covers it yet."""


class Published:
    """One checkpoint. Whatever is asked of it is answered at that size, however the log grows meanwhile.

    A leaf's name is `Kind.leaf_name(id)`, such as `act 7`.
    """

    def __init__(self) -> None:
        log = Log.current()
        if not (log and log.checkpoint):
            raise NotSealedYet(log.stopped_by if log and log.stopped_by else "No checkpoint has been signed yet.")
        self.note, self.stopped_by, self._tree = log.checkpoint, log.stopped_by, Tree(log)
        self.checkpoint = notes.read(self.note)
        self.keys = list(map(notes.Verifier.parse, log.verifier_keys))

    def indexes(self, names: Iterable[str]) -> dict[str, int]:
        """Returns the index of each name that is sealed."""
        sealed = Position.objects.filter(name__among=set(names), index__lt=self.checkpoint.size)
        return dict(sealed.values_list("name", "index"))

    def proofs(self, names: Iterable[str]) -> Iterator[tuple[str, Proof]]:
        """Yields each name that is sealed with its checked proof, in the log's order. Raises `Damaged`."""
        size, ordered = self.checkpoint.size, sorted((index, name) for name, index in self.indexes(names).items())
        for tile, wanted in groupby(ordered, lambda each: each[0] // TILE_WIDTH):
            leaves = self._tree.leaves(tile)
            for index, name in wanted:
                proof = Proof(leaves.get(index, b""), index, size, merkle.inclusion_proof(self._tree.node, index, size))
                if proofs.name_of(proof.leaf) != name or not proof.holds_in(self.checkpoint):
                    raise Damaged(f"The log does not hold the leaf of {name} that was signed.")
                yield name, proof

    def consistency_proof(self, old_size: int, size: int) -> list[bytes]:
        return merkle.consistency_proof(self._tree.node, old_size, size)

    def to_json(self, proof: Proof) -> dict[str, Any]:
        return {**msgspec.to_builtins(proof), "checkpoint": self.note}

    def keys_json(self) -> dict[str, list[dict[str, str]]]:
        return {"items": [{"algorithm": key.algorithm, "verifierKey": str(key)} for key in self.keys]}

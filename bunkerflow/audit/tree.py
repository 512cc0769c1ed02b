"""A log's Merkle tree in the database. Hashes are kept in tiles, so a proof reads a handful of rows at any size."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import pyarrow as pa
from django.db.models import F

from bunkerflow.audit.models import Bundle, Log, Position, Tile
from bunkerflow.audit.tlog import merkle, notes
from bunkerflow.database import arrow, blobs, sql
from bunkerflow.database.damage import SYMPTOMS

TILE_HEIGHT = 8
TILE_WIDTH = 2**TILE_HEIGHT


class Damaged(Exception):
    """The database lacks a part of the tree, or has a false one."""


class Tree:
    """Reads the tree, and remembers the latest tiles. So make a new one once the log has grown."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._levels: Callable[[int, int], list[Sequence[bytes]]]
        self._levels = lru_cache(64)(lambda level, number: merkle.levels(self.tile(level, number)))

    def node(self, height: int, number: int) -> bytes:
        level, height = divmod(height, TILE_HEIGHT)
        tile, place = divmod(number, TILE_WIDTH >> height)
        try:
            return bytes(self._levels(level, tile)[height][place])
        except IndexError:
            raise Damaged(f"Tile {tile} of level {level} is missing or cut short.") from None

    def tile(self, level: int, number: int) -> list[bytes]:
        stored = Tile.objects.filter(log=self._log, level=level, number=number).values_list("hashes", flat=True)
        return _split(stored.first())

    def leaves(self, tile: int) -> dict[int, bytes]:
        """Returns, by index, those leaves under a tile of level 0 that can be read."""
        first = tile * TILE_WIDTH
        bundles = Bundle.objects.filter(log=self._log, start__gte=first, start__lt=first + TILE_WIDTH)
        stored = list(bundles.values_list("start", "leaves"))
        return {index: leaf for start, packed in stored for index, leaf in enumerate(_unpacked(packed), start)}

    def hashes(self, start: int, end: int) -> Iterator[bytes]:
        tiles = Tile.objects.filter(log=self._log, level=0, number__range=(start // TILE_WIDTH, end // TILE_WIDTH))
        for number, joined in tiles.order_by("number").values_list("number", "hashes").iterator(100):
            first = number * TILE_WIDTH
            yield from _split(joined)[max(0, start - first) : end - first]

    def checkpoint(self) -> notes.Checkpoint:
        return notes.Checkpoint(self._log.origin, self._log.size, merkle.root(self.node, self._log.size))

    def extends(self, old: notes.Checkpoint) -> bool:
        if old.origin != self._log.origin or old.size > self._log.size:
            return False
        proof = merkle.consistency_proof(self.node, old.size, self._log.size)
        return merkle.extends(self.checkpoint().root, self._log.size, old.root, old.size, proof)


def append(log: Log, leaves: dict[str, bytes]) -> None:
    """Adds leaves, by their names, in the caller's transaction. Hold the sealer's lease."""
    if not leaves:
        return
    contents, start = list(leaves.values()), log.size
    edges = [0, *range(TILE_WIDTH - start % TILE_WIDTH, len(contents), TILE_WIDTH)]
    spans = zip(edges, [*edges[1:], None], strict=True)
    sql.insert(Bundle, ["log", "start", "leaves"], [(log.pk, start + a, blobs.pack(contents[a:b])) for a, b in spans])
    _extend(log, 0, start, list(map(merkle.leaf_hash, contents)))
    indexes = pa.array(range(start, start + len(contents)), pa.int64())
    arrow.insert(Position, pa.table({"name": list(leaves), "index": indexes}).sort_by("name"))
    Log.objects.filter(pk=log.pk).update(size=F("size") + len(contents))
    log.size += len(contents)


def _extend(log: Log, level: int, count: int, hashes: Sequence[bytes]) -> None:
    """Adds hashes to a level that has `count` of them, and those of the tiles that become full to the next."""
    first = count // TILE_WIDTH
    hashes = [*Tree(log).tile(level, first)[: count % TILE_WIDTH], *hashes]
    tiles = [hashes[at : at + TILE_WIDTH] for at in range(0, len(hashes), TILE_WIDTH)]
    Tile.objects.filter(log=log, level=level, number=first).delete()
    rows = [(log.pk, level, number, b"".join(tile)) for number, tile in enumerate(tiles, first)]
    sql.insert(Tile, ["log", "level", "number", "hashes"], rows)
    if full := [merkle.levels(tile)[-1][0] for tile in tiles if len(tile) == TILE_WIDTH]:
        _extend(log, level + 1, first, full)


def _split(stored: object) -> list[bytes]:
    joined = bytes(stored) if isinstance(stored, bytes | memoryview) else b""
    return [joined[at : at + merkle.HASH_SIZE] for at in range(0, len(joined), merkle.HASH_SIZE)]


def _unpacked(packed: bytes | memoryview) -> list[bytes]:
    try:
        return [leaf if isinstance(leaf, bytes) else b"" for leaf in blobs.unpack(packed)]
    except SYMPTOMS:
        return []

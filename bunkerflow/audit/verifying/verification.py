"""Checks that the stored events and acts are the logged ones, and that the log is the one that was signed.

It believes nothing in the database: each hash is worked out again from the leaves, and each leaf from its record.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice

from bunkerflow.audit import kinds, withdrawals
from bunkerflow.audit.kinds import Kind
from bunkerflow.audit.models import AuditEntry, Bundle, Log, Position
from bunkerflow.audit.sealing import signing, vault
from bunkerflow.audit.tlog import merkle, notes, proofs
from bunkerflow.audit.tree import TILE_HEIGHT, TILE_WIDTH, Tree
from bunkerflow.audit.verifying.verdict import Verdict
from bunkerflow.database.snapshot import snapshot


@contextmanager
def verify(since: str = "", trusted: Sequence[notes.Verifier] = ()) -> Iterator[Verdict]:
    """Yields the verdict on one moment of the database. It writes nothing, and holds up no writer.

    `since` is a checkpoint that the log must extend. Without `trusted`, this installation's own keys are trusted.
    """
    kept = vault.last_note()  # before the snapshot, so that a running sealer cannot put it ahead
    with closing(Verdict()) as verdict:
        with snapshot():
            log = Log.current() or Log(pk=0)
            verdict.origin, verdict.size = log.origin, log.size
            signed = _checkpoints(verdict, log, trusted, kept, since)
            roots = _read_log(verdict, log, {each.size for each in signed.values()})
            verdict.add("positions", Position.objects.values_list("name", "index").iterator(5_000))
            verdict.add("gone", withdrawals.of(log))
            for kind in kinds.registered:
                _read_records(verdict, kind)
            for check in kinds.vouched_for:
                verdict.add("findings", ((name, "changed", message) for name, message in check()))
        verdict.compare()
        for which, old in signed.items():
            if (old.origin, old.root) != (log.origin, roots.get(old.size)):
                was = f"the {which} checkpoint ({old.origin}, {old.size} leaves)"
                verdict.fault(f"contradicts_{which}", f"The log ({log}) does not extend {was}.")
                if which == "kept" and old.origin == log.origin:
                    verdict.name_forgeries(vault.fingerprints(log.origin), old.size)
        yield verdict


def _checkpoints(
    verdict: Verdict, log: Log, trusted: Sequence[notes.Verifier], kept: str, since: str
) -> dict[str, notes.Checkpoint]:
    """Returns the checkpoints that the log must extend."""
    keys, signed, listed = list(trusted) or vault.verifiers(log.key_name), {}, []
    announced = list(AuditEntry.objects.filter(subject=signing.KEY_SUBJECT).values_list("before", "after"))
    for text in map(str, log.verifier_keys):
        if text in map(str, keys) or any(f'"{text}"' in side for act in announced for side in act):
            listed.append(notes.Verifier.parse(text))
        elif not trusted:
            verdict.fault("unknown_key", f"The log lists a key that is not in {vault.folder()}. --key names others.")
    # The kept checkpoint lies beside the private key, so it needs no signature, and nor does a copy of it.
    for which, note in {"kept": kept, "published": log.checkpoint, "given": since}.items():
        try:
            if note and note == kept and not trusted:
                signed[which] = notes.read(note)
            elif note:
                signed[which] = notes.verify(note, keys + listed if which == "given" else keys)
        except notes.Invalid as error:
            verdict.fault(f"invalid_{which}", f"The {which} checkpoint is not valid. {error}")
    if log.verifier_keys and not log.checkpoint:
        verdict.fault("invalid_published", "The database has lost its checkpoint.")
    return signed


def _read_log(verdict: Verdict, log: Log, sizes: set[int]) -> dict[int, bytes]:
    """Notes every leaf, checks the tiles, and returns the roots at these sizes."""
    tree, frontier, roots = Tree(log), merkle.Frontier(), {0: merkle.EMPTY_ROOT}
    last = Bundle.objects.filter(log=log).order_by("start").values_list("start", flat=True).last()
    if last is not None and last >= log.size:
        verdict.fault("damaged", f"The log has leaves beyond its size, from {last}.")
    unchecked: dict[int, list[bytes]] = {}
    for number in range(-(-log.size // TILE_WIDTH)):
        leaves, tile, first = tree.leaves(number), tree.tile(0, number), number * TILE_WIDTH
        if not (leaves or tile):
            verdict.fault("damaged", f"The log has lost its leaves from {first}.")
            if last is None or first > last:
                break
        hashes = {index: merkle.leaf_hash(leaf) for index, leaf in leaves.items()}
        verdict.add("logged", ((index, proofs.name_of(leaves[index]), hashed) for index, hashed in hashes.items()))
        in_order = [hashes.get(index, b"") for index in range(first, min(first + TILE_WIDTH, log.size))]
        if in_order != tile or len(hashes) != len(tile):
            verdict.fault("damaged", f"The leaves from {first} do not have the hashes of their tile.")
        for hashed in in_order:
            frontier.add(hashed)
            if frontier.size in sizes:
                roots[frontier.size] = frontier.root
        level = 0
        while len(in_order) == TILE_WIDTH:
            level += 1
            above = unchecked.setdefault(level, [])
            above.append(merkle.levels(in_order)[-1][0])
            if len(in_order := above) == TILE_WIDTH:
                _check_tile(verdict, tree, level, number >> TILE_HEIGHT * level, unchecked.pop(level))
    for level, rest in unchecked.items():
        _check_tile(verdict, tree, level, log.size >> TILE_HEIGHT * (level + 1), rest)
    return roots


def _check_tile(verdict: Verdict, tree: Tree, level: int, number: int, expected: list[bytes]) -> None:
    if tree.tile(level, number) != expected:
        verdict.fault("damaged", f"Tile {number} of level {level} does not follow from the leaves.")


def _read_records(verdict: Verdict, kind: Kind) -> None:
    for ids in _portions(kind, kind.ids(kind.records())):
        leaves = kind.read(kind.records(pk__among=set(ids)), ids)
        if len(leaves) < len(ids):  # an id that is stored in a form by which it cannot be found
            leaves = dict.fromkeys(map(kind.name_as_stored, ids)) | leaves
        verdict.add("stored", ((name, leaf and merkle.leaf_hash(leaf)) for name, leaf in leaves.items()))
    waiting = kind.records(**{f"{kind.backlog_id}__in": kind.waiting().values("id")})
    for ids in _portions(kind, kind.ids(waiting)):
        doubted = set(map(kind.leaf_name, kind.unaccounted(kind.records(pk__among=set(ids)))))
        verdict.add("waiting", ((name,) for name in map(kind.name_as_stored, ids) if name not in doubted))


def _portions(kind: Kind, ids: Iterator[str]) -> Iterator[list[str]]:
    return iter(lambda: list(islice(ids, kind.read_at_a_time)), [])

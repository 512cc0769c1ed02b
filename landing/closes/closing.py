"""Closes a month, and gives its pack. Call these outside a transaction. They raise `Refused`.

A close is one transaction, with its act and its files. Sealing that act and writing the pack can be done again.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from bunkerflow.audit import acts, kinds, tree
from bunkerflow.audit.models import Log
from bunkerflow.audit.published import NotSealedYet, Published
from bunkerflow.audit.sealing import sealer, vault
from bunkerflow.audit.tlog import notes
from bunkerflow.messaging import destinations, relay
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.runtime import leases
from bunkerflow.runtime.loop import Outage
from ingestion.models import Revision
from landing.bus import undeliverable
from landing.closes import drafting, open_items, store
from landing.closes.pack import archive, contents, months
from landing.closes.pack.contents import Seal, Unsound
from landing.closes.pack.tables import OpenItem
from landing.closes.store import Close
from landing.deals.refusals import Refused
from landing.deals.upkeep import basis, following
from landing.store import landed_count

_PATIENCE_SECONDS = 20
_ASK_EVERY_SECONDS = 0.1


class StillOpen(Refused):
    def __init__(self, month: str, items: Sequence[OpenItem]) -> None:
        super().__init__("open_items", f"{month} is not closed. Open items up to its end: {len(items):,}.")
        self.items = items


def obstacle(month: str, closed: Sequence[str]) -> str:
    """Says why it is not this month's turn, if it is not. `closed` has the closed months in order."""
    if closed and month < closed[0]:
        return f"Months close in order, and {month} is covered by the first close, {closed[0]}."
    if months.last_day(month) >= timezone.now().date():
        return f"{month} has not ended yet, in UTC."
    if closed and month != (due := months.after(closed[-1])):
        return f"Months close in order. Close {due} first."
    return ""


def close(month: str, by: str, *, with_open_items: bool = False) -> tuple[Close, bool]:
    """Returns the month's close, and whether this call made it."""
    with leases.wait_for("close") as lease, _explained():
        earlier = store.closes()
        if month in earlier:
            return earlier[month], False
        if reason := obstacle(month, list(earlier)):
            raise Refused("out_of_turn", reason)
        _land()
        _seal()
        log = Published()
        following.catch_up()  # last, so that the open items cover all that the log has
        items = open_items.up_to(month)
        if items and not with_open_items:
            raise StillOpen(month, items)
        record, files = drafting.draw_up(log, month, list(earlier.values()), basis.in_force(), items)
        if sum(map(len, files.values())) > contents.MOST_BYTES:
            raise Refused("pack_too_large", f"{month} is not closed: its pack would be over 1 GiB.")
        with transaction.atomic():
            lease.confirm()
            return store.add(record, files, by), True


def pack(close: Close) -> bytes:
    """Returns the ZIP file, under the log's latest checkpoint and key."""
    with _explained():
        files, name = close.files(), acts.ACTS.leaf_name(close.act.pk)
        if not Published().indexes([name]):
            _seal()
        log, closed_in = Published(), notes.read(close.manifest.checkpoint)
        proof = dict(log.proofs([name])).get(name)
        if not proof or proof.leaf != acts.leaf(close.act):
            raise store.Damaged(close.month, "It is not as the audit log has it.")
        is_same_log = closed_in.origin == log.checkpoint.origin
        consistency = log.consistency_proof(closed_in.size, log.checkpoint.size) if is_same_log else []
        seal = Seal(drafting.signing_keys(log), log.note, proof, consistency)
        return archive.write(files | {contents.SEAL: contents.as_json(seal)})


def _land() -> None:
    """Lands what has been accepted, or waits for the bus to. An event that the bus gave up on has a dead letter."""
    if not relay.drain(destinations.EVENTS):
        accepted = Revision.objects.count()
        given_up = DeadLetter.objects.filter(kind__in=[relay.UNSENDABLE, undeliverable.KIND]).exclude(state="resolved")
        message = "Some accepted events have not landed. Run the relay and the consumer, or `bunkerflow reconcile`."
        _wait(lambda: landed_count() + given_up.count() >= accepted, message)


def _seal() -> None:
    """Seals what has been committed. A process without the key waits for one that has it."""
    if not (log := Log.current()) or not log.checkpoint or vault.signers(log.key_name):
        sealer.catch_up()
        return
    message = "The audit log is behind, and this process lacks its key. Run `bunkerflow seal`."
    waiting = [sealer.follower(kind).waiting_so_far() for kind in kinds.registered]
    _wait(lambda: not any(each.exists() for each in waiting), message)
    size = Log.objects.latest("id").size
    _wait(lambda: Published().checkpoint.size >= size, message)


def _wait(is_done: Callable[[], bool], message: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise Refused("behind", message)
        time.sleep(_ASK_EVERY_SECONDS)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (tree.Damaged, Unsound) as error:
        raise Refused(
            "log_damaged", f"The audit log does not bear the close out. {error} Run `bunkerflow audit verify`."
        ) from None
    except (Outage, NotSealedYet, leases.LeaseLost) as error:
        raise Refused("behind", str(error)) from None

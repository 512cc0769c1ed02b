"""Signs checkpoints, and never two that contradict each other.

Leaves are committed first. Their checkpoint is then kept beside the key, and only then published in the database.
So after a kill at any moment the tree still extends the kept checkpoint, and if it does not, it was rolled back.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.audit.models import Log
from bunkerflow.audit.sealing import vault
from bunkerflow.audit.tlog import notes
from bunkerflow.audit.tree import Damaged, Tree
from bunkerflow.runtime.loop import Outage

KEY_SUBJECT = "signing key"


class Stopped(Outage):
    """To sign would risk contradicting an earlier checkpoint."""


def new_origin(key_name: str = "") -> str:
    return f"{key_name or 'bunkerflow'}/{secrets.token_hex(8)}"


def open_log() -> Log:
    """Returns the log, once it is known to be safe to add to. The first call makes it. Hold the sealer's lease."""
    with vault.locked():
        log = Log.current() or Log.objects.create(origin=new_origin())
        if not (log.checkpoint or vault.last_note() or vault.signers(log.key_name)):
            vault.add_key()
        with _stopping(log):
            _check(log)
        return log


def sign(by: str = trail.SYSTEM, reason: str = "") -> None:
    """Publishes a checkpoint of all committed leaves. If another key signs than before, that is an act."""
    with vault.locked():
        log = Log.objects.latest("id")
        with _stopping(log):
            tree, kept_size = _check(log)
            checkpoint, signer = tree.checkpoint(), vault.signers(log.key_name)[0]
        vault.keep_fingerprints(log.origin, kept_size, tree.hashes(kept_size, log.size))
        vault.keep(note := signer.sign(checkpoint))
        keys = list(map(str, signer.verifiers))
        with transaction.atomic():
            if log.verifier_keys and (before := log.verifier_keys[: len(keys)]) != keys:
                trail.record(by, "change", KEY_SUBJECT, before=before, after=keys, reason=reason)
            listed = list(dict.fromkeys([*keys, *log.verifier_keys]))
            Log.objects.filter(pk=log.pk).update(checkpoint=note, verifier_keys=listed, stopped_by="")


def is_due() -> bool:
    """Says whether the published checkpoint lags behind the tree, the kept one or the key."""
    if not (log := Log.current()) or log.stopped_by:
        return True
    try:
        published = notes.verify(log.checkpoint, vault.verifiers(log.key_name)[:1])
        return published.size != log.size or published != notes.read(vault.last_note())
    except notes.Invalid:
        return True


def _check(log: Log) -> tuple[Tree, int]:
    """Returns the tree, which extends all that is known to have been signed, and the kept checkpoint's size."""
    if not (keys := vault.verifiers(log.key_name)):
        raise Stopped(f"there is no key in {vault.folder()} or BUNKERFLOW_AUDIT_KEYS. Put it back")
    tree, kept = Tree(log), vault.last_note()
    signed = [notes.read(kept)] if kept else []
    with suppress(notes.Invalid):
        signed.append(notes.verify(log.checkpoint, keys))
    if log.checkpoint and not signed:
        raise Stopped(f"the log was signed with another key than that of {vault.folder()}. Put the right one back")
    for old in signed:
        if not tree.extends(old):
            raise Stopped(
                f"the database's log ({log}) does not extend the last checkpoint ({old.origin}, {old.size} leaves). "
                "It was restored from an older backup, or tampered with. Restore a newer one"
            )
    return tree, signed[0].size if kept else 0


@contextmanager
def _stopping(log: Log) -> Iterator[None]:
    """Notes why sealing stops, for the metrics and the console of every process."""
    try:
        yield
    except (Stopped, Damaged, notes.Invalid) as error:
        cause = error if isinstance(error, Stopped) else f"the log is damaged. {error} Restore it"
        message = f"Sealing has stopped: {cause}, or open a new log with `bunkerflow audit restart --reason ...`."
        Log.objects.filter(pk=log.pk).update(stopped_by=message)
        raise Stopped(message) from None

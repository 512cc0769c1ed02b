"""What an operator does to the log itself: changing its key, and opening a new one."""

from contextlib import suppress
from itertools import islice

from django.conf import settings
from django.db import transaction

from bunkerflow.audit import acts, kinds, trail, tree
from bunkerflow.audit.models import Log, Position
from bunkerflow.audit.sealing import sealer, signing, vault
from bunkerflow.audit.tlog import notes
from bunkerflow.audit.verifying import verification
from bunkerflow.runtime import leases
from bunkerflow.runtime.loop import Outage

_FINDINGS_NAMED = 1_000


def rotate(by: str, reason: str) -> None:
    """Lets a new key take over. The old one stays listed, so its checkpoints still verify."""
    if settings.BUNKERFLOW_AUDIT_KEYS:
        raise Outage("The key comes from BUNKERFLOW_AUDIT_KEYS. Put a new one first there, and restart the sealer.")
    sealer.catch_up()
    with leases.wait_for(sealer.LEASE):
        with vault.locked():
            vault.add_key()
        signing.sign(by, reason)
    sealer.catch_up()


def restart(by: str, reason: str) -> None:
    """Opens a new log, and seals all that is stored in it. The old tree stays in the database.

    The first leaf names the old log and what was wrong with it, so that a restart hides nothing.
    """
    with leases.wait_for(sealer.LEASE) as lease:
        with verification.verify() as verdict:
            found = {"findingCount": verdict.count, "findings": list(islice(verdict.findings(), _FINDINGS_NAMED))}
        with vault.locked():
            old = Log.current() or Log(origin=signing.new_origin())
            note = vault.last_note() or old.checkpoint
            ended = Log(origin=old.origin)
            with suppress(notes.Invalid):
                ended.origin, ended.size, _ = notes.read(note)
            if not vault.signers(ended.key_name):
                vault.add_key()
            with transaction.atomic():
                lease.confirm()
                log = Log.objects.create(origin=signing.new_origin(ended.key_name), verifier_keys=old.verifier_keys)
                Position.objects.all().delete()
                for kind in kinds.registered:
                    kind.backlog._default_manager.exclude(sealed_at=None).update(sealed_at=None)
                before = {"origin": ended.origin, "size": ended.size, "checkpoint": note, **found}
                act = trail.record(by, "restart", "audit log", before=before, after=log.origin, reason=reason)
                tree.append(log, {acts.ACTS.leaf_name(act.pk): acts.leaf(act)})
            vault.keep(vault.signers(log.key_name)[0].sign(tree.Tree(log).checkpoint()))
            vault.keep_fingerprints(log.origin, 0, tree.Tree(log).hashes(0, log.size))
    sealer.catch_up()

"""Making, finding and revoking named keys."""

import hmac
import re
import secrets
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from bunkerflow.audit import trail
from bunkerflow.web.models import ApiKey

_KEY = re.compile(rb"(?P<prefix>bf_[0-9a-f]{12})_[0-9a-f]{48}")
_NOTE_USE_EVERY = timedelta(minutes=1)


def create(key: ApiKey, by: str) -> str:
    """Stores what a valid `KeyForm` describes, and returns the key itself."""
    key.prefix = f"bf_{secrets.token_hex(6)}"
    secret = f"{key.prefix}_{secrets.token_hex(24)}"
    key.digest, key.created_by = sha256(secret.encode()).hexdigest(), by
    with transaction.atomic():
        key.save()
        trail.record(by, "create", f"key {key.name}", after=to_json(key))
    return secret


def revoke(keys: QuerySet[ApiKey], by: str) -> int:
    """Revokes the keys, from the next request on, in every process. Returns how many were not revoked before."""
    with transaction.atomic():
        live = list(keys.filter(revoked_at=None).select_for_update())
        for key in live:
            before, key.revoked_at = to_json(key), timezone.now()
            key.save(update_fields=["revoked_at"])
            trail.record(by, "revoke", f"key {key.name}", before=before, after=to_json(key))
    return len(live)


def find(presented: bytes) -> ApiKey | None:
    """Returns the key that was presented, revoked or not.

    Only the public prefix reaches the database, whose comparisons take uneven time.
    """
    parts = _KEY.fullmatch(presented)
    key = ApiKey.objects.filter(prefix=parts["prefix"].decode()).first() if parts else None
    return key if key and hmac.compare_digest(key.digest, sha256(presented).hexdigest()) else None


def note_use(key: ApiKey) -> None:
    """Notes when the key was last used: seldom, so that reading costs no write."""
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _NOTE_USE_EVERY:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)


def to_json(key: ApiKey) -> dict[str, Any]:
    return {
        "name": key.name,
        "prefix": key.prefix,
        "scopes": key.scopes,
        "sources": key.sources,
        "ratePerMinute": key.rate,
        "createdBy": key.created_by,
        "createdAt": _time(key.created_at),
        "lastUsedAt": _time(key.last_used_at),
        "revokedAt": _time(key.revoked_at),
    }


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None

"""The configuration by which the stored deals were matched.

Processes may have different ones. That of a running matcher stays in force until it stops, so two never take turns
at matching everything again. The others stand by.
"""

from contextlib import suppress
from datetime import timedelta
from time import monotonic

import msgspec
from django.db.models import QuerySet
from django.db.models.functions import Now

from bunkerflow.database.outages import DATABASE_AWAY
from ingestion import config
from ingestion.pipeline import mappings
from landing.deals import schemas
from landing.deals.configuration import Rules
from landing.deals.models import Basis

_RULES_VERSION = 2
"""Raise it whenever the matcher's results or the stored forms change, and every installation matches again."""
_TERM = timedelta(seconds=8)
_RENEW_EVERY_SECONDS = 2
_LOADED_AT = monotonic()


def digest() -> str:
    """Covers all of our configuration that bears on a deal: the version, the rules, and a word for each source."""
    current = config.current()
    sources = [
        (name, each.document, each.default_side, sorted(each.credit_types), sorted(each.fees))
        for name, each in current.sources.items()
    ]
    words = (schemas.digest(schemas.encode(part)) for part in [current.deals.model_dump(), *sources])
    return " ".join([str(_RULES_VERSION), *words])


def includes_ours() -> bool:
    """Whether the configuration in force has our rules and our sources, in our order, if also other sources."""
    in_force = iter((Basis.objects.values_list("digest", flat=True).first() or "").split())
    return all(word in in_force for word in digest().split())


def in_force() -> Rules:
    """The rules of the stored deals, which may be another process's."""
    stored = Basis.objects.values_list("rules", flat=True).first()
    return msgspec.json.decode(stored, type=Rules) if stored else _our_rules()


def is_ours() -> bool:
    return Basis.objects.filter(digest=digest(), rules=_as_stored(_our_rules())).exists()


def kept_by_another() -> QuerySet[Basis]:
    """Has the row while a matcher with another configuration is running, or has only just died."""
    return Basis.objects.filter(kept_until__gt=Now()).exclude(digest=digest())


def is_settled() -> bool:
    """Whether the configuration in force is there to stay: it is ours, or that of a matcher which is alive.

    A matcher that was killed just before this process started still has some of its term, but has not renewed it since.
    """
    renewed = kept_by_another().filter(kept_until__gt=Now() + _TERM - timedelta(seconds=monotonic() - _LOADED_AT))
    return is_ours() or renewed.exists()


def is_outdated() -> bool:
    """Whether the stored deals are those of a release with another matcher, or with other stored forms."""
    return Basis.objects.exclude(digest__startswith=f"{_RULES_VERSION} ").exists()


def adopt() -> None:
    if not is_ours():
        rules = _as_stored(_our_rules())
        Basis.objects.update_or_create(defaults={"digest": digest(), "rules": rules, "kept_until": None})


def _our_rules() -> Rules:
    """Saved mappings are the same for every process, so they are no part of the digest."""
    return Rules.of(mappings.with_documents())


def _as_stored(rules: Rules) -> str:
    return schemas.encode(rules).decode()


class Keeper:
    """Keeps a running matcher's configuration in force."""

    def __init__(self) -> None:
        self._due = 0.0

    def renew(self) -> None:
        if monotonic() >= self._due and Basis.objects.filter(digest=digest()).update(kept_until=Now() + _TERM):
            self._due = monotonic() + _RENEW_EVERY_SECONDS

    def release(self) -> None:
        with suppress(*DATABASE_AWAY):  # it then runs out by itself
            Basis.objects.filter(digest=digest()).update(kept_until=None)

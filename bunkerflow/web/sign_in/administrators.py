"""Keeps one administrator who can sign in. Without one, nobody could manage users and keys in the console."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db import transaction

from bunkerflow.database import sql


class LastAdministrator(Exception):
    def __init__(self) -> None:
        super().__init__(
            "Nothing was changed: that would leave no administrator who can sign in. "
            "First make another user an active superuser, with a password."
        )


@contextmanager
def keeping_one() -> Iterator[None]:
    """A transaction that is rolled back, with `LastAdministrator`, if it leaves none. Such transactions take turns."""
    with transaction.atomic():
        sql.lock("people", ["all"])
        had_one = _any()
        yield
        if had_one and not _any():
            raise LastAdministrator


def _any() -> bool:
    superusers = User.objects.filter(is_active=True, is_staff=True, is_superuser=True)
    return superusers.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()

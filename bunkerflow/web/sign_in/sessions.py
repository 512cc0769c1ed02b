"""Ends the sign-ins of a user who is deactivated. Django only suspends them, until the user is active again."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import DEFAULT_DB_ALIAS
from django.utils import timezone


def end_if_barred(instance: User, using: str, **saving: Any) -> None:
    """Runs before a user is saved. The stored state counts too, since it may have been set without a save."""
    may_sign_in = User.objects.using(using).filter(pk=instance.pk, is_active=True, is_staff=True)
    if instance.pk is None or (instance.is_active and instance.is_staff and may_sign_in.exists()):
        return
    end(instance, using)


def end(user: User, using: str = DEFAULT_DB_ALIAS) -> None:
    live = Session.objects.using(using).filter(expire_date__gt=timezone.now())
    for session in [each for each in live.iterator() if each.get_decoded().get(SESSION_KEY) == str(user.pk)]:
        session.delete()

"""What a newcomer needs at the first start: an admin login, the addresses, and a request to try."""

import json
import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.db import IntegrityError, transaction

from bunkerflow.audit import people, trail
from bunkerflow.contract.example import EXAMPLE_SUBMISSION
from bunkerflow.web import keys
from bunkerflow.web.sign_in import passwords


def create_first_admin() -> str | None:
    """Creates `admin` if there is no user yet. Returns the password only if it was generated."""
    if User.objects.exists():
        return None
    password = settings.BUNKERFLOW_ADMIN_PASSWORD or secrets.token_hex(10)
    if password.strip().lower() == "admin":
        raise CommandError(f"BUNKERFLOW_ADMIN_PASSWORD: {passwords.IS_THE_NAME}")
    try:
        with transaction.atomic():
            admin = User.objects.create_superuser("admin", password=password)
            people.record_added(trail.SYSTEM, admin, "The first start.")
    except IntegrityError:  # another process, started at the same moment, was first
        return None
    return None if settings.BUNKERFLOW_ADMIN_PASSWORD else password


def greeting(url: str, password: str | None) -> str:
    if password:
        login = f"user admin, password {password}  (shown only this once)"
    else:
        login = "to reset a password: bunkerflow changepassword admin"
    # The shell fills the key in, so that it is never printed.
    value = "${BUNKERFLOW_API_KEYS%%,*}" if settings.BUNKERFLOW_API_KEYS else "YOUR_KEY"
    key = f' -H "X-Api-Key: {value}"' if keys.any_exist() else ""
    trade = json.dumps(EXAMPLE_SUBMISSION, separators=(",", ":"))
    return f"""
BunkerFlow is running.

  API docs  {url}/docs
  Admin     {url}/admin/
            {login}
  Lake      {settings.BUNKERFLOW_LAKE.partition("?")[0]}

Push a trade:

  curl {url}/ingest{key} -H 'Content-Type: application/json' -d '{trade}'

"""

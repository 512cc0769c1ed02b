"""Lets Django's own commands for users record what they do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.db.models.signals import post_save

from bunkerflow.messaging import routes


@contextmanager
def when_saved(record: Callable[[User], None]) -> Iterator[None]:
    """Calls `record` as a user is saved. A transaction around the command would stay open while it prompts."""

    def receive(instance: User, **_: Any) -> None:
        record(instance)

    routes.join()
    post_save.connect(receive, sender=User)
    try:
        yield
    finally:
        post_save.disconnect(receive, sender=User)

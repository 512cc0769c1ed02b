from functools import partial
from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.db.models.signals import pre_save

from bunkerflow.audit import people, trail
from bunkerflow.management import users
from bunkerflow.web.sign_in import passwords


class Command(createsuperuser.Command):
    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> Any:
        pre_save.connect(_refuse_name_as_password, sender=User)
        try:
            with users.when_saved(partial(people.record_added, trail.COMMAND_LINE)):
                return super().handle(*args, **options)
        finally:
            pre_save.disconnect(_refuse_name_as_password, sender=User)


def _refuse_name_as_password(instance: User, **saving: Any) -> None:
    """Django's command offers to bypass the rules for passwords, and with --noinput never applies them."""
    if passwords.is_the_name(instance.username, instance.password):
        raise CommandError(passwords.IS_THE_NAME)

from functools import partial
from typing import Any

from django.contrib.auth.management.commands import changepassword

from bunkerflow.audit import people, trail
from bunkerflow.management import users


class Command(changepassword.Command):
    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> Any:
        with users.when_saved(partial(people.record_password, trail.COMMAND_LINE)):
            return super().handle(*args, **options)

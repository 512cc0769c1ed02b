"""Commands for someone who has the package but no installation. They run without settings, so they make no home."""

from django.conf import settings
from django.core.management import BaseCommand, load_command_class

APPS = {"verify_pack": "landing.closes", "reader_key": "landing.closes"}
"""By command, the app that has it."""


class OfflineCommand(BaseCommand):
    requires_system_checks = []
    stealth_options = ("skip_checks",)  # so that `call_command` takes it, as it does for every other command
    suppressed_base_arguments = {
        *["--version", "--verbosity", "--settings", "--pythonpath", "--traceback"],
        *["--no-color", "--force-color", "--skip-checks"],
    }


def run(argv: list[str]) -> None:
    settings.configure()
    load_command_class(APPS[argv[1]], argv[1]).run_from_argv(argv)

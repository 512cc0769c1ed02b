import logging
from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandError, CommandParser
from rich.text import Text

from bunkerflow.management import base, diagnosis
from landing.doctor import examination

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def _seconds(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= 3600):
        raise ArgumentTypeError("must be a whole number of seconds, from 1 to 3600")
    return int(text)


class Command(base.DetachedCommand):
    help = "Tries every configured service and right, and says what is wrong. It changes nothing. Exit 1 if any fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--timeout", type=_seconds, default=20, metavar="SECONDS", help="for each check (20)")
        parser.add_argument("--json", action="store_true", help="print JSON instead of text")

    def run(self, **options: Any) -> None:
        if not logging.getLogger("bunkerflow").isEnabledFor(
            logging.DEBUG
        ):  # the clients' retries would bury the report
            for handler in logging.getLogger().handlers:
                if handler.name == "stderr":
                    handler.setLevel(logging.CRITICAL)
        findings = examination.examine(options["timeout"])
        if options["json"]:
            self.print_json(diagnosis.to_json(findings))
        else:
            for name, status, message in findings:
                line = Text.assemble((f"{status:8}", _STYLES[status]), (f"{name}: ", "bold"), message)
                self.console.print(line, soft_wrap=True)
        if failed := sum(each.status == "failed" for each in findings):
            raise CommandError(f"{failed} of {len(findings)} checks failed.")

from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.audit import trail
from bunkerflow.contract import jsontext, printable
from bunkerflow.management import base
from bunkerflow.runtime import roles
from ingestion.management import arguments
from ingestion.repair.corrections import correcting
from ingestion.repair.corrections.refusals import Refused
from ingestion.values.dialect import Dialect


class Command(base.Command):
    help = "Corrects or cancels one trade, with a new revision. That stands until its source changes the record."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", help="the trade's source")
        parser.add_argument("record_id", help="its id in that source")
        change = parser.add_mutually_exclusive_group(required=True)
        change.add_argument("--set", action="append", type=_pair, metavar="FIELD=VALUE", help="may be repeated")
        change.add_argument("--cancel", action="store_true", help="cancel the trade")
        arguments.add_reason(parser)

    def run(self, **options: Any) -> None:
        pairs, dry_run = options["set"], options["dry_run"]
        if pairs and len(dict(pairs)) < len(pairs):
            raise CommandError("--set names a field twice.")
        try:
            corrected = correcting.correct(
                options["source"],
                options["record_id"],
                pairs and dict(pairs),
                by=trail.COMMAND_LINE,
                reason=options["reason"],
                dry_run=dry_run,
                dialect=Dialect(),
            )
        except Refused as refusal:
            raise CommandError(printable.of_value(f"Nothing was changed ({refusal.code}). {refusal}")) from refusal
        if not dry_run:
            roles.catch_up()
        if options["json"]:
            self.print_json(corrected.to_json())
            return
        for change in jsontext.loads(jsontext.dumps(corrected.to_json()["changes"])):
            before, after = (printable.of_value(change[side] or "-") for side in ("before", "after"))
            self.stdout.write(f"{change['field']}: {before} -> {after}")
        ending = " Nothing was stored." if dry_run else ""
        self.stdout.write(f"{corrected.outcome.value}: revision {corrected.revision}.{ending}")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError("must be FIELD=VALUE, such as quantityMt=850.5")
    return name, value

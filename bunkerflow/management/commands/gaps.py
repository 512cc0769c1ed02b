from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.management import base
from bunkerflow.messaging.models import StreamGap
from bunkerflow.messaging.streams import gaps


class Command(base.Command):
    help = "Lists and acknowledges the gaps in Kafka topics: messages that were gone before they were read."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        listing = actions.add_parser("list", help="show every gap, and who acknowledged it")
        acknowledge = actions.add_parser("acknowledge", help="accept these gaps, so that reconcile can pass")
        acknowledge.add_argument("ids", nargs="+", type=int, metavar="N", help="a gap's number")
        acknowledge.add_argument("--note", default="", help="what was done about it, for the audit log")
        for action in listing, acknowledge:
            action.add_argument("--json", action="store_true", help="print the result as JSON")

    def run(self, **options: Any) -> None:
        shown = StreamGap.objects.order_by("id")
        if options["action"] == "acknowledge":
            try:
                gaps.acknowledge(options["ids"], "command line", options["note"])
            except gaps.UnknownGap as error:
                raise CommandError(str(error)) from error
            shown = shown.filter(id__in=options["ids"])
        if options["json"]:
            self.print_json({"items": [gaps.to_json(gap) for gap in shown]})
        else:
            self.stdout.write("\n".join(map(_line, shown)) or "No gap has been found.")


def _line(gap: StreamGap) -> str:
    state = f"acknowledged by {gap.acknowledged_by}" if gap.acknowledged_at else "not acknowledged"
    return f"Gap {gap.pk}, noticed {gap.noticed_at:%Y-%m-%d %H:%M} UTC, {state}. {gap} {gap.note}".rstrip()

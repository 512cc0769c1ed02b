import re
from argparse import ArgumentTypeError
from decimal import Decimal
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.management import base
from bunkerflow.orders import tonnes
from bunkerflow.orders.errors import OrderError
from bunkerflow.orders.models import Reservation
from bunkerflow.orders.regions import config, recovery, report, standing

_ACTOR = "command line"


class Command(base.Command):
    help = "Shows this region and its peers, and mends what a restore from a backup leaves open."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        status = actions.add_parser("status", help="show whether this region sells, and when each peer was heard")
        status.add_argument("--json", action="store_true", help="print JSON instead of text")
        actions.add_parser("resume", help="sell again without waiting for the peers, at the risk of selling twice")
        settle = actions.add_parser("settle", help="end a reservation whose order a restore has lost")
        settle.add_argument("resource")
        settle.add_argument("tonnes", type=_tonnes)
        settle.add_argument("outcome", choices=["consumed", "released"])

    def run(self, **options: Any) -> None:
        try:
            {"status": self._status, "resume": self._resume, "settle": self._settle}[options["action"]](options)
        except OrderError as error:
            raise CommandError(str(error)) from error

    def _status(self, options: dict[str, Any]) -> None:
        name, stoppage, peers = config.required().name, report.stoppage(), report.peers()
        if options["json"]:
            heard = {
                peer.name: {"lastHeardAt": peer.heard_at and peer.heard_at.isoformat(), "error": peer.error or None}
                for peer in peers
            }
            self.print_json({"name": name, "stopped": stoppage or None, "peers": heard})
            return
        self.stdout.write(stoppage or f"{name} is selling.")
        for peer in peers:
            when = f"last heard {peer.silent_seconds:,.0f} s ago" if peer.heard_at else "never heard"
            self.stdout.write(f"{peer.name}: {when}. {peer.error}".rstrip())

    def _resume(self, options: dict[str, Any]) -> None:
        self.stdout.write("This region sells again." if standing.resume(_ACTOR) else "This region had not stopped.")

    def _settle(self, options: dict[str, Any]) -> None:
        outcome = Reservation.State(options["outcome"].title())
        resource = recovery.settle_lost(options["resource"], options["tonnes"], outcome, _ACTOR)
        self.stdout.write(f"Lost orders still hold {tonnes.shown(resource.lost_reserved_kg)} of {resource.id}.")


def _tonnes(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,3})?", text):
        raise ArgumentTypeError("must be a number with at most three places, such as 850.5")
    return Decimal(text)

from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from bunkerflow import environment
from bunkerflow.audit import trail
from bunkerflow.management import base
from landing import retention


class Command(base.Command):
    help = "Drops landed outbox entries, empty batches, resolved dead letters and past runs, once they are old."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--days", type=int, help="keep this many days (BUNKERFLOW_RETENTION_DAYS)")
        parser.add_argument("--json", action="store_true", help="print JSON instead of text")

    def run(self, **options: Any) -> None:
        days = settings.BUNKERFLOW_RETENTION_DAYS if options["days"] is None else options["days"]
        if not 0 <= days <= environment.MOST_DAYS:
            raise CommandError(f"--days must be from 0 to {environment.MOST_DAYS}.")
        pruned = retention.prune(days, trail.COMMAND_LINE)
        if options["json"]:
            self.print_json(pruned)
            return
        self.stdout.write(
            f"Dropped, being older than {days} days: {pruned.outbox_entries:,} outbox entries, "
            f"{pruned.empty_batches:,} empty batches, {pruned.dead_letters:,} dead letters, {pruned.runs:,} runs."
        )
        if pruned.orders:
            kept = settings.BUNKERFLOW_ORDER_RETENTION_DAYS
            self.stdout.write(f"Removed {pruned.orders:,} orders that ended more than {kept} days ago.")

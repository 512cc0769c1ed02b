from typing import Any

from django.core.management.base import CommandError, CommandParser
from rich import box
from rich.table import Column, Table

from bunkerflow.contract.problems import quote
from bunkerflow.management import base
from bunkerflow.web.keys import named
from bunkerflow.web.keys.forms import KeyForm
from bunkerflow.web.models import ApiKey, Scope

_ACTOR = "command line"
_OPTION_OF_FIELD = {"scopes": "--scope: ", "bound_to": "--source: ", "rate": "--rate: "}


class Command(base.Command):
    help = "Creates, lists and revokes named API keys."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="make a key and print it, this once")
        create.add_argument("name", help="who will hold it")
        create.add_argument(
            "--scope", action="append", required=True, help=f"what it may do: {', '.join(Scope.values)}; repeatable"
        )
        create.add_argument(
            "--source", "--region", action="append", help="bind it to this source or peer; repeatable (default: all)"
        )
        create.add_argument("--rate", metavar="N", help="allow N requests a minute (default: no limit)")
        listing = actions.add_parser("list", help="show every key's name, rights and last use")
        revoke = actions.add_parser("revoke", help="refuse a key from now on")
        revoke.add_argument("name")
        for action in create, listing, revoke:
            action.add_argument("--json", action="store_true", help="print the result as JSON")

    def run(self, **options: Any) -> None:
        {"create": self._create, "list": self._list, "revoke": self._revoke}[options["action"]](options)

    def _create(self, options: dict[str, Any]) -> None:
        # An unset shell variable must not quietly give a key more than was meant.
        for name, values in ("source", options["source"] or []), ("rate", [options["rate"]]):
            if any(value is not None and not value.strip() for value in values):
                raise CommandError(f"--{name} is empty. Give a value, or leave the option out.")
        form = KeyForm(
            {
                "name": options["name"],
                "scopes": [scope.strip().lower() for scope in ",".join(options["scope"]).split(",")],
                "bound_to": ",".join(options["source"] or []),
                "rate": options["rate"],
            }
        )
        if not form.is_valid():
            raise CommandError(" ".join(f"{_OPTION_OF_FIELD.get(at, '')}{why[0]}" for at, why in form.errors.items()))
        secret = named.create(form.instance, _ACTOR)
        if options["json"]:
            self.print_json({"key": secret, **named.to_json(form.instance)})
        else:
            self.stdout.write(secret)
            self.stderr.write("Copy the key now. Only its hash is stored, so it cannot be shown again.", str)

    def _list(self, options: dict[str, Any]) -> None:
        keys = ApiKey.objects.order_by("name", "id")
        if options["json"]:
            self.print_json({"items": [named.to_json(key) for key in keys]})
            return
        headings = ["Name", "Begins with", "Scopes", "Sources", "A minute", "Last used (UTC)", "State"]
        table = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
        for key in keys:
            table.add_row(
                key.name,
                key.prefix,
                ", ".join(key.scopes),
                ", ".join(key.sources) or "(all)",
                str(key.rate or "(no limit)"),
                f"{key.last_used_at:%Y-%m-%d %H:%M}" if key.last_used_at else "never",
                "revoked" if key.revoked_at else "live",
            )
        self.console.print(table if keys else "There are no named keys. Make one with `bunkerflow keys create`.")

    def _revoke(self, options: dict[str, Any]) -> None:
        name = options["name"].strip().lower()
        keys = ApiKey.objects.filter(name=name)
        if not name.isascii() or not keys.exists():
            raise CommandError(f"There is no key named {quote(name)}. `bunkerflow keys list` shows the names.")
        was_live = named.revoke(keys, _ACTOR)
        if options["json"]:
            self.print_json(named.to_json(keys.latest("id")))
        else:
            self.stdout.write(f"Revoked {name}." if was_live else f"{name} was already revoked.")

"""The commands as `bunkerflow --help` lists them. It needs no settings, so it works where they are wrong."""

from difflib import get_close_matches
from importlib.util import find_spec

from bunkerflow import __version__

GROUPS = {
    "Start": {
        "serve": "Run the API, the console and every worker",
        "doctor": "Try every configured service and right",
    },
    "Bring trades in": {
        "import_file": "Import a CSV file, a workbook or JSON",
        "pull": "Pull one source now",
        "seed_kafka": "Put simulated trades on Kafka",
    },
    "Mend": {
        "correct": "Correct or cancel one trade",
        "imports": "List files, pulls and bulk repairs, and undo one",
        "reread": "Read a source's stored input again, as documents",
        "gaps": "List and acknowledge Kafka messages that were never read",
    },
    "Report and close": {
        "report": "Print current trades by port and grade",
        "deals": "Print the totals over matched deals",
        "close": "Close a month and write its signed pack",
        "verify_pack": "Check a pack, with no database or network",
        "reader_key": "Make a key pair for a reader of encrypted packs",
    },
    "Prove": {
        "reconcile": "Check that no trade is missing, doubled or different",
        "audit": "Verify the audit log, or print its checkpoint and keys",
    },
    "Give access": {
        "keys": "Create, list and revoke API keys",
        "createsuperuser": "Add an administrator of the console",
        "changepassword": "Set a user's password",
    },
    "Maintain": {
        "backup": "Copy this machine's data into one checked file",
        "restore": "Put a backup back, overwriting nothing",
        "prune": "Drop what has passed its retention",
        "migrate": "Bring the database up to this version, as any start does",
        "move_database": "Move from SQLite to PostgreSQL",
        "use_loopback": "Stop using a broker",
        "regions": "Show this region and its peers",
    },
    "Run one role": {
        "consume_kafka": "Read trades and order events from Kafka",
        "relay": "Publish the outbox",
        "consume_servicebus": "Land the events of the Service Bus subscription",
        "write_lake": "Write landed events to the lake",
        "match_deals": "Match documents into deals",
        "seal": "Add to the audit log, and sign its checkpoints",
        "send_webhooks": "Send trades, breaks and alerts to webhooks",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]
DETACHED = ("backup", "restore", "doctor")

# Their commands work too, but are not listed.
_LIBRARIES = (
    *["django.core", "django.contrib.contenttypes", "django.contrib.sessions", "django.contrib.staticfiles"],
    *["axes", "drf_spectacular"],
)


def overview() -> str:
    lines = [f"BunkerFlow {__version__}, an ingestion gateway for bunker fuel trades", ""]
    lines += ["Usage:   bunkerflow COMMAND [OPTIONS]", "Try it:  bunkerflow serve --demo"]
    width = max(map(len, COMMANDS))
    for title, group in GROUPS.items():
        lines += ["", title, *(f"  {name:{width}}  {summary}" for name, summary in group.items())]
    return "\n".join([*lines, "", "`bunkerflow COMMAND --help` explains one. Django's own commands work too."])


def exists(name: str) -> bool:
    modules = (f"{library}.management.commands.{name}" for library in _LIBRARIES)
    return name in COMMANDS or (name.isidentifier() and not name.startswith("_") and any(map(find_spec, modules)))


def unknown(name: str) -> str:
    """Returns the message for a command that does not exist."""
    typed = name.lower().replace("-", "_")
    near = get_close_matches(typed, COMMANDS, cutoff=0.7) or [each for each in COMMANDS if typed in each.split("_")]
    guess = f" Did you mean {' or '.join(near)}?" if near else ""
    return f"There is no command {name!r}.{guess} `bunkerflow --help` lists them all."

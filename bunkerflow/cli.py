"""The `bunkerflow` command, which is `manage.py` under another name."""

import gc
import json
import os
import sys
from itertools import takewhile

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from bunkerflow import __version__, home
from bunkerflow.management import catalog, diagnosis, offline
from bunkerflow.variables import VARIABLES

_HELP = ("-h", "--help")


def main() -> None:
    try:
        match sys.argv[1:]:
            case ["--version" | "version"]:
                print(f"BunkerFlow {__version__}")
            case [] | ["help" | "-h" | "--help"] | ["help", "help" | "-h" | "--help"]:
                print(catalog.overview())
            case ["help" | "-h" | "--help", name, *arguments]:
                _run(name, [*arguments, "--help"])
            case [name, *arguments]:
                _run(name, arguments)
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as in `bunkerflow report | head`
        os._exit(141)


def _run(name: str, arguments: list[str]) -> None:
    if not catalog.exists(name):
        sys.exit(f"Error: {catalog.unknown(name)}")
    # A batch makes many objects and hardly any cycles. Python's default looks for them far too often.
    gc.set_threshold(50_000)
    # Every call into Arrow or the database gives up Python's lock, and would wait 5 ms for it beside a busy thread.
    sys.setswitchinterval(0.0003)
    # Arrow's own allocator keeps what each thread has freed, which adds a fifth to an import's peak.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ["DJANGO_SETTINGS_MODULE"] = "bunkerflow.settings"
    argv = [sys.argv[0], name, *arguments]
    if name in offline.APPS:
        offline.run(argv)
        return
    if any(each in _HELP for each in takewhile("--".__ne__, arguments)):
        home.leave_alone()
        os.environ |= dict.fromkeys(VARIABLES, "")  # help is most needed where a setting is wrong
    elif name in catalog.DETACHED:
        home.leave_alone()
    gc.disable()
    try:
        django.setup()
    except ImproperlyConfigured as error:
        if name == "doctor" and "--json" in arguments:
            print(json.dumps(diagnosis.to_json([diagnosis.Finding("Settings", "failed", str(error))])))
        raise
    gc.freeze()  # what has been imported stays, so no collection need walk it
    gc.enable()
    execute_from_command_line(argv)

"""The `bunkerflow` command, which is `manage.py` under another name."""

import gc
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from bunkerflow import __version__
from bunkerflow.management import offline


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(f"BunkerFlow {__version__}")
        return
    # A batch makes many objects and hardly any cycles. Python's default looks for them far too often.
    gc.set_threshold(50_000)
    # Arrow's own allocator keeps what each thread has freed, which adds a fifth to an import's peak.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ["DJANGO_SETTINGS_MODULE"] = "bunkerflow.settings"
    try:
        if sys.argv[1:] and sys.argv[1] in offline.APPS:
            offline.run(sys.argv)
            return
        django.setup()
        gc.freeze()  # what has been imported stays, so no collection need walk it
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as in `bunkerflow report | head`
        os._exit(141)

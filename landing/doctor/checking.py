"""Runs checks side by side, each within a time limit."""

import re
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import NamedTuple

from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from bunkerflow.contract import printable
from bunkerflow.management.diagnosis import Finding
from bunkerflow.runtime.loop import Outage

_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s:@]*:\S*(?=@)")


class Check(NamedTuple):
    name: str
    run: Callable[[], str]
    """Returns what works. It raises `Outage` or `ImproperlyConfigured` for what does not, or else `Doubt`."""


class Doubt(Exception):
    """It works, or cannot be tried, but a person should look."""


def run_all(checks: Iterable[Check], seconds: float) -> list[Finding]:
    running = [(check.name, _start(check)) for check in checks]
    wait([outcome for _, outcome in running], seconds)
    silence = f"No answer in {seconds:g} s. Check its address and any firewall on the way, or raise --timeout."
    return [outcome.result() if outcome.done() else Finding(name, "failed", silence) for name, outcome in running]


def _start(check: Check) -> Future[Finding]:
    outcome: Future[Finding] = Future()

    def run() -> None:
        finding = _finding(check)
        connection.close()
        message = _PASSWORD_IN_URL.sub("***", " ".join(finding.message.split()))
        outcome.set_result(finding._replace(message=printable.of_value(message)))

    # Not an executor's thread, since the interpreter waits for those before it exits.
    threading.Thread(target=run, name=check.name, daemon=True).start()
    return outcome


def _finding(check: Check) -> Finding:
    try:
        return Finding(check.name, "ok", check.run())
    except Doubt as doubt:
        return Finding(check.name, "warning", str(doubt))
    except (Outage, ImproperlyConfigured) as error:
        return Finding(check.name, "failed", str(error))
    except Exception as error:  # a library's own words may quote a password
        return Finding(check.name, "failed", f"It could not be tried: {type(error).__name__}. Check its settings.")

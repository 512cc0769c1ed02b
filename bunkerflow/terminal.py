"""Log lines for a person at a terminal: short, and only those that are news."""

import re
import time

import structlog
from structlog.typing import EventDict, WrappedLogger

from bunkerflow.contract import printable

_FOR_MACHINES = ("timestamp", "request_id", "trace_id", "span_id", "run", "pages")
_SENTENCES = ("detail", "error")
_COLOURS = {"warning": 33, "error": 31, "critical": 31}
_PLAIN = re.compile(r"[\w./:@+-]+")


def drop_routine(_logger: WrappedLogger, level: str, entry: EventDict) -> EventDict:
    """Drops what only says that all is as before, which would scroll the welcome and its password away."""
    match level, entry:
        case "info", {"event": "request", "method": "GET" | "HEAD", "status": int(status)} if status < 400:
            raise structlog.DropEvent
        case "info", {"event": "pulled", "accepted": 0} if entry["duplicate"] or not entry["rejected"]:
            raise structlog.DropEvent
        case "info", {"event": "reconciled", "discrepancies": 0}:
            raise structlog.DropEvent
        case "info", {"event": "pruned", **dropped} if not any(isinstance(n, int) and n for n in dropped.values()):
            raise structlog.DropEvent
    return entry


class Renderer:
    """Writes `12:00:05 pulled source=erp accepted=18`. A sender's text cannot begin a line or steer the terminal."""

    def __init__(self, *, in_colour: bool) -> None:
        self._in_colour = in_colour

    def __call__(self, _logger: WrappedLogger, _method: str, entry: EventDict) -> str:
        level, event, traceback = entry.pop("level"), entry.pop("event"), entry.pop("exception", "")
        sentences = [entry.pop(name) for name in _SENTENCES if name in entry]
        if level == "info":
            entry.pop("worker", None)  # the event says as much
        facts = [f"{name}={_quoted(value)}" for name, value in entry.items() if value and name not in _FOR_MACHINES]
        title = self._painted(f"{level}: {event}", _COLOURS[level]) if level in _COLOURS else self._painted(event, 1)
        words = [self._painted(time.strftime("%H:%M:%S"), 2), title, *facts, *map(_one_line, sentences)]
        return " ".join(words) + (f"\n{traceback}" if traceback else "")

    def _painted(self, text: str, code: int) -> str:
        return f"\x1b[{code}m{_one_line(text)}\x1b[0m" if self._in_colour else _one_line(text)


def _one_line(value: object) -> str:
    return printable.of_value(str(value))


def _quoted(value: object) -> str:
    return repr(value) if isinstance(value, str) and not _PLAIN.fullmatch(value) else _one_line(value)

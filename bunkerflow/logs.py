"""Structured logs on standard error: readable on a terminal, JSON Lines anywhere else."""

import logging
import os
import sys
from typing import Any

import structlog
from django.core.exceptions import ImproperlyConfigured
from structlog.typing import Processor

from bunkerflow import terminal


def configure(level: str, log_format: str) -> dict[str, Any]:
    """Sets structlog up, and returns the `dictConfig` that sends other libraries' records the same way."""
    is_watched = not log_format and sys.stderr.isatty()
    if level.upper() not in logging.getLevelNamesMapping():
        raise ImproperlyConfigured("BUNKERFLOW_LOG_LEVEL must be debug, info, warning or error.")
    if log_format not in ("", "text", "json"):
        raise ImproperlyConfigured("BUNKERFLOW_LOG_FORMAT must be text or json.")

    context: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
    ]
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *([terminal.drop_routine] if is_watched and level.upper() != "DEBUG" else []),
            *context,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    # Every renderer quotes values, so a sender's text cannot forge a line. Tracebacks carry no local
    # variables, which may be secrets.
    in_colour = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    renderer: Processor = structlog.processors.JSONRenderer()
    if is_watched:
        renderer = terminal.Renderer(in_colour=in_colour)
    elif log_format == "text":
        renderer = structlog.dev.ConsoleRenderer(
            colors=in_colour, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
        )
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {
            "structured": {
                "()": structlog.stdlib.ProcessorFormatter,
                "foreign_pre_chain": context,
                "processors": [
                    structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                    structlog.processors.format_exc_info,
                    renderer,
                ],
            }
        },
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "structured"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{name: {"level": level.upper()} for name in ("bunkerflow", "ingestion", "landing", "sources")},
            "django": {"handlers": [], "level": "ERROR"},
            "_granian": {"handlers": [], "propagate": True},
        },
    }

"""Why a message was not taken, and the limits of a connection that HTTP and mail share."""

import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPException


class Failure(Exception):
    """Its text is fit for a log or a page."""

    def __init__(self, text: str, *, wait_seconds: float = 0, may_be_the_message: bool = False) -> None:
        super().__init__(text)
        self.wait_seconds = wait_seconds
        """How long the other side wants to be left alone."""
        self.may_be_the_message = may_be_the_message
        """Whether another message might be taken."""


@contextmanager
def exchange(seconds: float, connection: Callable[[], socket.socket | None]) -> Iterator[None]:
    """Turns the network's errors into `Failure`, and cuts the connection once the time is up.

    A socket's own timeout begins anew with every byte, so a reply that drips would never reach it.
    """
    is_late, is_over = threading.Event(), threading.Event()

    def watch() -> None:
        is_over.wait(seconds)
        while not is_over.is_set():  # there may be no socket yet
            is_late.set()
            with suppress(OSError):
                if found := connection():
                    found.shutdown(socket.SHUT_RDWR)
            is_over.wait(0.1)

    threading.Thread(target=watch, name="webhook deadline", daemon=True).start()
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        hint = "If a private authority signed it, set REQUESTS_CA_BUNDLE."
        raise Failure(f"Its certificate is not trusted: {error.verify_message}. {hint}") from None
    except (OSError, HTTPException) as error:
        if is_late.is_set() or isinstance(error, TimeoutError):
            raise Failure(f"It did not answer within {seconds:g} s (timeout_seconds).") from None
        raise Failure(f"The connection failed: {getattr(error, 'strerror', None) or type(error).__name__}.") from None
    finally:
        is_over.set()


def tls() -> ssl.SSLContext:
    """Trusts the authorities that pulls trust, if those are named, and otherwise the system's."""
    return _trusting(os.environ.get("REQUESTS_CA_BUNDLE") or None)


@cache
def _trusting(authorities: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=authorities)

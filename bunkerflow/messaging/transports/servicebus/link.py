"""One connection to the namespace, with the deadline that the SDK lacks."""

import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, TypeVar

from azure.servicebus import ServiceBusClient, ServiceBusReceiver, ServiceBusSender
from azure.servicebus import exceptions as errors
from django.utils.module_loading import import_string

from bunkerflow.database.outages import describe
from bunkerflow.messaging.transports.servicebus.access import Access
from bunkerflow.runtime.loop import Outage

PATIENCE_SECONDS = 15.0
# What the service asks for when it throttles.
THROTTLED_PAUSE_SECONDS = 2.0
_CLOSE_WITHIN_SECONDS = 2.0
# The service detaches a link after ten idle minutes, and the SDK finds out by failing.
_RENEW_WHEN_IDLE_SECONDS = 300.0

_ADVICE = {
    errors.ServiceBusAuthenticationError: "Check the key or identity in {setting}.",
    errors.ServiceBusAuthorizationError: "Check the rights of the key or identity in {setting}.",
    errors.MessagingEntityNotFoundError: "Check that it exists in the namespace of {setting}.",
    errors.MessagingEntityDisabledError: "It is disabled.",
    errors.ServiceBusQuotaExceededError: "It is full: read it or purge it.",
}

Handler = TypeVar("Handler", ServiceBusSender, ServiceBusReceiver)
Result = TypeVar("Result")


class Link(Generic[Handler]):
    """A sender or a receiver that opens on first use, stays open, and is made anew after a failure.

    Like the SDK's objects, it serves one thread at a time.
    """

    def __init__(self, access: Access, make: Callable[[ServiceBusClient], Handler]) -> None:
        self._access = access
        self._make: Callable[[ServiceBusClient], Handler] = make
        self._handler: Handler | None = None
        self._used_at = 0.0

    def call(self, operation: Callable[[Handler], Result]) -> Result:
        """Returns or raises `Outage` in bounded time. Whatever the operation lets escape counts as an outage."""
        if self._access.scope_fault:
            raise Outage(self._access.scope_fault)
        if time.monotonic() - self._used_at > _RENEW_WHEN_IDLE_SECONDS:
            self.close()
        self._used_at = time.monotonic()
        try:
            handler = self._handler = self._handler or self._make(self._client())
            # Entering opens it. Left to a receive, opening would have to fit in that call's short wait.
            return _within(PATIENCE_SECONDS, handler, lambda: operation(handler.__enter__()))
        except Exception as error:
            self.close()
            advice = _ADVICE.get(type(error), "").format(setting=self._access.setting)  # type: ignore[arg-type]
            raise Outage(f"Service Bus, {self._access.entity}: {describe(error)} {advice}".rstrip()) from error

    def close(self) -> None:
        handler, self._handler = self._handler, None
        if handler:
            with suppress(Exception):  # a broken connection fails to close in many ways, and is gone in all
                _within(_CLOSE_WITHIN_SECONDS, handler, handler.close)

    def _client(self) -> ServiceBusClient:
        # The SDK's own retries have no jitter, and would multiply with the worker's.
        options: dict[str, Any] = {"retry_total": 0, "try_timeout": PATIENCE_SECONDS}
        if self._access.is_managed_identity:
            return ServiceBusClient(self._access.host, self._identity, use_tls=self._access.use_tls, **options)
        return ServiceBusClient.from_connection_string(self._access.connection_string, **options)

    @cached_property
    def _identity(self) -> Any:
        """Returns the managed identity.

        It is named outright, so that no other credential on the machine is ever tried.
        """
        return import_string("azure.identity.ManagedIdentityCredential")(client_id=self._access.client_id)


def _within(seconds: float, handler: Handler, work: Callable[[], Result]) -> Result:
    """Runs the work in a thread, and gives up on it after so many seconds.

    The SDK shakes hands on a blocking socket, so none of its timeouts frees it from a peer that stays silent.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # Not an executor's thread, since the interpreter waits for those before it exits.
    threading.Thread(target=run, name="service bus call", daemon=True).start()
    if wait([outcome], seconds).not_done:
        _sever(handler)
        raise TimeoutError(f"No answer in {seconds:g} seconds.")
    return outcome.result()


def _sever(handler: Any) -> None:
    """Frees the blocked thread and its connection. The SDK has no public way; without this one they only linger."""
    with suppress(AttributeError, OSError):
        handler._handler._connection._transport.sock.shutdown(socket.SHUT_RDWR)

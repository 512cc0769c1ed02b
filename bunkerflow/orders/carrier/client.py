"""The barge operator's API. Every call is idempotent by its key, and must be made outside any transaction."""

from time import sleep
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import tenacity

from bunkerflow import tracing
from bunkerflow.contract import jsontext
from bunkerflow.orders.carrier import breaker, config
from bunkerflow.orders.errors import Unavailable
from bunkerflow.orders.models import Step
from bunkerflow.runtime.loop import Outage
from bunkerflow.web import keys

MODES = ["Healthy", "FailTwiceThenSucceed", "AlwaysFail500", "Timeout", "RateLimited429"]
ATTEMPTS = 3

_JITTER = tenacity.wait_random_exponential(multiplier=0.2)
_LONGEST_PAUSE_SECONDS = 5
_LARGEST_REPLY_BYTES = 64 * 1024
_LONGEST_REFERENCE = 200
_LONGEST_REASON = 2000
_REFUSALS = (400, 402, 410, 422)
_SIGNS_OF_LIFE = {*range(200, 500), 501} - {401, 403, 407}

# By step: the method, the path, and the name under which the reply gives the carrier's reference.
_CALLS: dict[str, tuple[str, str, str]] = {
    Step.Name.DISPATCH: ("POST", "/bookings", "trackingNumber"),
    Step.Name.PAY: ("POST", "/payments", "paymentId"),
    Step.Name.CANCEL_BOOKING: ("DELETE", "/bookings/{key}", ""),
    Step.Name.REFUND: ("DELETE", "/payments/{key}", ""),
}


class Outcome(NamedTuple):
    state: Step.State
    """Done, Refused or Failed."""
    reference: str = ""
    error: str = ""
    attempts: int = 0
    retry_after: int = 0


class NoCarrier(Unavailable):
    def __init__(self) -> None:
        message = "There is no carrier. Set BUNKERFLOW_CARRIER_URL, or start with --demo for a simulated one."
        super().__init__("carrier_not_configured", message)


NOT_CALLED = (NoCarrier, breaker.CircuitOpen)


def refuse_unless_callable() -> None:
    """Raises one of `NOT_CALLED` if a call would, so that work is turned away before any of it is stored."""
    if not config.url():
        raise NoCarrier
    breaker.refuse_while_open()


def call(step: Step) -> Outcome:
    """Makes the step's call, trying a few times. Raises one of `NOT_CALLED` if it did not try at all."""
    if not config.url():
        raise NoCarrier
    if step.is_undo:
        # It waits for the breaker but has no say in it: one that fails for good would keep all new orders out.
        breaker.refuse_while_open()
        return _with_retries(step)
    breaker.admit()
    outcome = _with_retries(step)
    if outcome.state == Step.State.FAILED:
        breaker.note_failure()
    else:
        breaker.note_answer()
    return outcome


def try_out() -> str:
    """Raises `Outage` unless the carrier answers. Its API has no call without an effect, so this asks for its root."""
    config.check()
    try:
        with (
            _session() as session,
            session.get(config.url(), timeout=config.timeout_seconds(), allow_redirects=False, stream=True) as reply,
        ):
            status = reply.status_code
    except requests.RequestException as error:
        raise Outage(f"It could not be reached ({type(error).__name__}). Check BUNKERFLOW_CARRIER_URL.") from None
    if status not in _SIGNS_OF_LIFE:
        raise Outage(f"It answered {status}. Check BUNKERFLOW_CARRIER_URL, and any password in it.")
    return f"{urlsplit(config.url()).hostname} answers. Nothing was booked, so its calls are untried."


def _session() -> requests.Session:
    session = requests.Session()
    session.trust_env = not keys.is_loopback(urlsplit(config.url()).hostname or "")  # no proxy reaches this machine
    return session


def _with_retries(step: Step) -> Outcome:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(_is_worth_retrying),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=lambda state: _JITTER(state) + _last(state).retry_after,
        sleep=sleep,
        retry_error_callback=_last,
    )
    return retrying(_attempt, step)._replace(attempts=retrying.statistics["attempt_number"])


def _is_worth_retrying(outcome: Outcome) -> bool:
    return outcome.state == Step.State.FAILED and outcome.retry_after <= _LONGEST_PAUSE_SECONDS


def _last(state: Any) -> Outcome:
    outcome: Outcome = state.outcome.result()
    return outcome


def _attempt(step: Step) -> Outcome:
    """Calls once. No error quotes the library's message, since that names the address with any password in it."""
    method, path, reference_name = _CALLS[step.name]
    url, seconds = config.url() + path.format(key=step.key), config.timeout_seconds()
    headers = {"Idempotency-Key": step.key} | ({"X-Simulation-Mode": step.mode} if step.mode else {})
    headers |= tracing.to_headers(tracing.here())
    try:
        with (
            _session() as session,
            session.request(
                method,
                url,
                json=step.request or None,
                headers=headers,
                timeout=seconds,
                allow_redirects=False,
                stream=True,
            ) as reply,
        ):
            return _judge(reply, _start_of(reply), reference_name)
    except requests.Timeout:
        return _failed(f"The carrier did not answer within {seconds:g} s.")
    except requests.RequestException as error:
        return _failed(f"The carrier could not be reached ({type(error).__name__}).")


def _start_of(reply: requests.Response) -> bytes:
    body = b""
    for chunk in reply.iter_content(_LARGEST_REPLY_BYTES):
        if len(body := body + chunk) >= _LARGEST_REPLY_BYTES:
            break
    return body


def _judge(reply: requests.Response, body: bytes, reference_name: str) -> Outcome:
    status = reply.status_code
    if not 200 <= status < 300:
        reason = _member(body, "error") or body.decode(errors="replace")
        error = f"The carrier answered {status}: {reason[:_LONGEST_REASON] + '…' * (len(reason) > _LONGEST_REASON)!r}."
        if status in _REFUSALS:
            return Outcome(Step.State.REFUSED, error=error)
        pause = reply.headers.get("Retry-After", "")[:9]
        return Outcome(Step.State.FAILED, error=error, retry_after=int(pause) if pause.isdecimal() else 0)
    if not reference_name:
        return Outcome(Step.State.DONE)
    reference = _member(body, reference_name)
    if not (0 < len(reference) <= _LONGEST_REFERENCE and reference.isprintable()):
        return _failed(f"The carrier answered {status} without a usable {reference_name}.")
    return Outcome(Step.State.DONE, reference)


def _member(body: bytes, name: str) -> str:
    try:
        document = jsontext.loads(body)
    except jsontext.JsonError:
        return ""
    value = document.get(name) if isinstance(document, dict) else None
    return str(value) if isinstance(value, str) else ""


def _failed(error: str) -> Outcome:
    return Outcome(Step.State.FAILED, error=error)

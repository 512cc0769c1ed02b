"""Dead letters of the outbox: what was damaged, or refused by its bus."""

from contextlib import closing

import structlog

from bunkerflow.contract.problems import Problem
from bunkerflow.messaging import dead_letters, destinations, outbox, packing
from bunkerflow.messaging.destinations import Destination
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.replays import StillFailing
from bunkerflow.messaging.transports import Message, Refusal, Unreadable
from bunkerflow.runtime.loop import Outage

log = structlog.get_logger(__name__)

KIND = "unsendable"


def record(destination: Destination, refusals: list[Refusal]) -> None:
    """Logs the refused messages, and keeps all but notices as dead letters.

    Call it in the transaction that marks their entries as published.
    """
    for refusal in refusals:
        log.error("message_refused", code=refusal.code, reason=refusal.reason)
    # A notice's letter is stored already. A letter about the notice would be announced in turn, without end.
    if destination.name != destinations.DEAD_LETTERS:
        dead_letters.record([_failure(destination, refusal) for refusal in refusals])


def replay(letter: DeadLetter, *, dry_run: bool) -> str:
    """Sends it again. Where it can, it bypasses the outbox, so that the operator learns the result."""
    destination, raw = destinations.registered[letter.context["destination"]], bytes(letter.raw)
    try:
        bodies = packing.unpack(raw) if letter.code == packing.DAMAGED else [raw]
        for body in bodies:
            destination.read(body)
    except Unreadable as error:
        raise StillFailing(error.problem) from None
    if dry_run:
        return "It would be sent again; only the bus can tell whether it is taken."
    if not (destination.reaches_broker or destination.is_loopback):
        outbox.enqueue(destination.name, bodies, is_resend=True)
        return "It was queued for the relay. If the bus refuses it again, this letter reopens."
    try:
        with closing(destination.connect()) as transport:
            refusals = transport.send([Message(body, f"letter-{letter.pk}-{letter.times_seen}") for body in bodies])
    except Outage as error:
        raise StillFailing(Problem("", "bus_unavailable", str(error))) from error
    if refusals:
        raise StillFailing(*map(_problem, refusals))
    return "It was sent again."


def _failure(destination: Destination, refusal: Refusal) -> dead_letters.Failure:
    return dead_letters.Failure(
        kind=KIND,
        code=refusal.code,
        problems=[_problem(refusal)],
        raw=refusal.message.body,
        origin=f"outbox for {destination.name}",
        context={"destination": destination.name},
    )


def _problem(refusal: Refusal) -> Problem:
    return Problem(refusal.field, refusal.code, refusal.reason)

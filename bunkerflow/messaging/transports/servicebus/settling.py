"""Settles a whole batch in one round trip.

The SDK waits for the answer to each settlement before it sends the next, and closes the link if one is throttled.
AMQP allows any number to be under way, so this goes below the SDK's public methods.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from azure.servicebus._pyamqp.constants import LinkState
from azure.servicebus._pyamqp.error import AMQPError, AMQPException
from azure.servicebus._pyamqp.outcomes import Accepted, Rejected
from azure.servicebus._pyamqp.receiver import check_disposition_outcome, outcome_name
from azure.servicebus.exceptions import MessageLockLostError, ServiceBusServerBusyError

from bunkerflow.contract.problems import Problem

_DEAD_LETTER = b"com.microsoft:dead-letter"
_LOCK_LOST = b"com.microsoft:message-lock-lost"
_LONGEST_DESCRIPTION = 4096


class Settlement(NamedTuple):
    message: Any
    problem: Problem | None
    """Why it is dead-lettered. Without one, it is completed."""


class Outcome(Enum):
    SETTLED = auto()
    LOCK_LOST = auto()
    PUT_OFF = auto()


def on_the_link(settlements: Sequence[Settlement], receiver: Any) -> list[Outcome]:
    """Settles many messages at once.

    Each message can be settled this way once, on the link that brought it. The caller sets the deadline.
    """
    link, states = receiver._handler._link, {}
    answers = link._pending_dispositions
    for message, problem in settlements:
        state = states[message._delivery_id] = _state(problem)
        answers[message._delivery_id] = {"settled": False, "outcome": None}
        link._outgoing_disposition(message._delivery_id, None, message._delivery_tag, False, state, None)
    for number in states:
        while not answers[number]["settled"]:
            if link.state in (LinkState.DETACHED, LinkState.ERROR):
                raise link._error or ConnectionError("The link was closed.")
            link._session._connection.listen(wait=False)
    return [_outcome(number, answers.pop(number)["outcome"], state) for number, state in states.items()]


def by_lock_token(messages: Sequence[Any], problem: Problem | None, receiver: Any) -> Outcome:
    """Settles the messages that were put off: the link has finished with them, but their locks hold."""
    details = problem and {"deadletter-reason": problem.code, "deadletter-description": _description(problem)}
    tokens = [message.lock_token for message in messages]
    try:
        receiver._settle_message_via_mgmt_link("suspended" if problem else "completed", tokens, details)
    except MessageLockLostError:
        return Outcome.LOCK_LOST
    except ServiceBusServerBusyError:
        return Outcome.PUT_OFF
    return Outcome.SETTLED


def _state(problem: Problem | None) -> Any:
    if problem is None:
        return Accepted()
    info = {"DeadLetterReason": problem.code, "DeadLetterErrorDescription": _description(problem)}
    return Rejected(error=AMQPError(condition=_DEAD_LETTER, description=_description(problem), info=info))


def _description(problem: Problem) -> str:
    return problem.message[:_LONGEST_DESCRIPTION]


def _outcome(number: int, answer: Any, asked: Any) -> Outcome:
    try:
        check_disposition_outcome(number, answer, outcome_name(asked))
    except AMQPException as error:
        return Outcome.LOCK_LOST if error.condition == _LOCK_LOST else Outcome.PUT_OFF
    return Outcome.SETTLED

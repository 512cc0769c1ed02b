"""Asks the cluster what this user may do. It joins no group, makes no topic and moves no message."""

import logging
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler
from typing import Any

import tenacity
from kafka import KafkaAdminClient
from kafka.errors import (
    AuthorizationError,
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)
from kafka.protocol.admin import DescribeGroupsRequest

from bunkerflow.messaging.transports.kafka import clients
from bunkerflow.runtime.loop import Outage

# A new cluster sets its coordinators up when it is first asked for one.
_WHILE_NEW = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type((CoordinatorNotAvailableError, CoordinatorLoadInProgressError)),
    wait=tenacity.wait_fixed(0.25),
    stop=tenacity.stop_after_delay(10),
    reraise=True,
)


class _Admin(KafkaAdminClient):
    def _describe_groups_request(self, group_ids: Collection[str]) -> DescribeGroupsRequest:
        """From version 6, a group that does not exist yet is described without its rights."""
        return DescribeGroupsRequest(groups=list(group_ids), include_authorized_operations=True, max_version=5)


def of_topic(topic: str, operations: Collection[str]) -> bool:
    """Raises `Outage` unless the topic is there and allows these. Returns False if the broker tells no rights."""
    with _admin() as admin:
        [described] = admin.describe_topics([topic])
    if (error := for_code(described["error_code"])) is UnknownTopicOrPartitionError:
        raise Outage("The topic does not exist. Create it, or correct its name.")
    if error is TopicAuthorizationFailedError:
        raise _lacking(operations)
    if described["error_code"]:
        raise Outage(f"The broker answered {error.__name__}.")
    return _allows(described, operations)


def of_group(group: str, operations: Collection[str]) -> bool:
    """Does the same for a consumer group, which need not exist yet."""
    with _admin() as admin:
        try:
            described = _WHILE_NEW.copy()(admin.describe_groups, [group])[group]
        except AuthorizationError:
            raise _lacking(operations) from None
    return _allows(described, operations)


@contextmanager
def _admin() -> Iterator[KafkaAdminClient]:
    """The client reports any failure to connect as a timeout, and tells the cause only to its log."""
    log, errors = logging.getLogger("kafka"), BufferingHandler(capacity=10_000)
    errors.setLevel(logging.ERROR)
    log.addHandler(errors)
    try:
        admin = clients.connect(_Admin)
    except Outage as outage:
        cause = f" The client said: {errors.buffer[0].getMessage().rpartition('>: ')[2]}" if errors.buffer else ""
        raise Outage(f"{outage}{cause}") from None
    finally:
        log.removeHandler(errors)
    with closing(admin), clients.outage_on_error():
        yield admin


def _allows(described: dict[str, Any], operations: Collection[str]) -> bool:
    if (allowed := described.get("authorized_operations")) and (lacking := [*{*operations} - {*allowed}]):
        raise _lacking(lacking)
    return bool(allowed)


def _lacking(operations: Collection[str]) -> Outage:
    return Outage(f"This user may not {' or '.join(sorted(operations)).lower()} it. Add that to the broker's ACLs.")

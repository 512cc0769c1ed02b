"""Acknowledging gaps in Kafka topics, in the console and by command."""

import pytest

from bunkerflow.audit.models import AuditEntry
from bunkerflow.messaging.models import StreamGap
from bunkerflow.messaging.streams import gaps
from tests.landing.console.support import Console


@pytest.fixture
def gap(db):
    place = {"group": "ingestion", "topic": "trades", "partition": 2}
    return StreamGap.objects.create(cause="deleted", expected_offset=1209, resumed_offset=3000, **place)


def audited():
    return list(AuditEntry.objects.filter(action="acknowledge").values_list("actor", "subject"))


def test_a_gap_is_on_the_overview_until_an_operator_acknowledges_it(gap, operator):
    viewer, address = Console("viewer", "Viewer"), "gaps/acknowledge/"
    assert "Offsets 1209 to 2999 of trades, partition 2" in viewer.get().text
    assert "1,791 of its messages" in viewer.get().text
    assert "Acknowledge" not in viewer.get().text
    viewer.post(address, gap=gap.pk)
    assert gaps.unacknowledged().exists()

    assert address in operator.get().html
    assert "Tick the gaps first." in operator.post(address).text
    assert "Select a valid choice" in operator.post(address, gap=10**30).text
    operator.post(address, gap=gap.pk, note="Sent again.")
    operator.post(address, gap=gap.pk, note="A double click.")

    assert "Gaps in Kafka" not in operator.get().text
    assert (StreamGap.objects.get().note, audited()) == ("Sent again.", [("operator", f"Kafka gap {gap.pk}")])


def test_the_command_acknowledges_only_the_gaps_that_it_is_given(gap, command):
    other = StreamGap.objects.create(cause="recreated", group="ingestion", topic="trades")
    for unknown in (other.pk + 1, 10**30):
        refused = command("gaps", "acknowledge", gap.pk, unknown)
        assert (refused.status, f"There is no gap {unknown}" in refused.error, audited()) == (1, True, [])

    assert command("gaps", "acknowledge", gap.pk, "--note", "Sent again.").status == 0

    items = command("gaps", "list", "--json").json["items"]
    assert [(each["acknowledgedBy"], each["note"]) for each in items] == [("command line", "Sent again."), ("", "")]
    assert audited() == [("command line", f"Kafka gap {gap.pk}")]
    [message] = gaps.unacknowledged_messages()
    assert "The topic trades was made again" in message

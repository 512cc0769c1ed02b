import pytest

from bunkerflow.database import threads
from bunkerflow.messaging import deferring, relay
from bunkerflow.messaging.destinations import EVENTS
from landing import store
from tests.support.letters import deliver
from tests.support.trades import trade

REFERENCES = [f"D-{number}" for number in range(6)]


def put_off():
    with threads.helper("side") as side, deferring.deliveries(side):
        for reference in REFERENCES:
            deliver(trade(tradeReference=reference))


def landed(api):
    return sorted(each["sourceRecordId"] for each in api.all("/events"))


def test_all_have_landed_when_the_block_ends(api):
    put_off()
    assert landed(api) == REFERENCES


@pytest.mark.parametrize("failing", ["D-1", "D-5"])
def test_one_that_fails_halfway_leaves_its_work_to_the_relay(api, monkeypatch, failing):
    land_new = store.land_new

    def land_and_fail(events):
        land_new(events)
        if events["source_record_id"].to_pylist() == [failing]:
            raise OSError

    with monkeypatch.context() as patch:
        patch.setattr("ingestion.pipeline.hooks.landers", [land_and_fail])
        put_off()
    assert failing not in landed(api)
    relay.drain(EVENTS)
    assert (landed(api), store.landed_count()) == (REFERENCES, len(REFERENCES))

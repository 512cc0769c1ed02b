from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.faults.deployed.database import BATCHES
from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")

REPLAY = {"filter": {"code": "unknown_product"}, "patch": {"product": "VLSFO"}}


def reject(deployment, trades):
    """Once they are replayed, they count as acknowledged."""
    for start in range(0, len(trades), 500):
        bodies = [trade.submission for trade in trades[start : start + 500]]
        for body in bodies:
            body["fields"]["product"] = "MYSTERY"
        assert deployment.api.post("/ingest/batch", bodies).data["rejected"] == len(bodies)
    for trade in trades:
        deployment.checker.acknowledged(trade)
    deployment.checker.excused_letters |= {letter["id"] for letter in still_open(deployment)}


def still_open(deployment):
    return deployment.api.all("/dead-letters", state="open", code="unknown_product")


@pytest.mark.long
def test_two_operators_replay_the_same_letters(deployment):
    api = deployment.api
    reject(deployment, deployment.new(30))
    with ThreadPoolExecutor() as pool:
        with deployment.database.gate("api", BATCHES) as held:
            replays = [pool.submit(api.post, "/dead-letters/replay", REPLAY) for _ in range(2)]
            held()
            blocked = "SELECT pid FROM pg_stat_activity WHERE application_name = 'api' AND wait_event_type = 'Lock'"
            eventually(lambda: len(deployment.database.column(blocked)) == 2)
        assert sorted(replay.result().data["resolved"] for replay in replays) == [0, 30]
    deployment.verify()


@pytest.mark.long
def test_a_bulk_replay_is_killed(deployment):
    api = deployment.api
    reject(deployment, deployment.new(520))
    with ThreadPoolExecutor() as pool, deployment.database.gate("api", BATCHES, nth=2) as held:
        cut_short = pool.submit(api.post, "/dead-letters/replay", REPLAY)
        held()
        deployment.kill("api")
    assert isinstance(cut_short.exception(), requests.ConnectionError)
    deployment.start("api")

    assert len(still_open(deployment)) == 20
    assert api.post("/dead-letters/replay", REPLAY).data["resolved"] == 20
    deployment.verify()

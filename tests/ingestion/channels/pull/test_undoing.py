"""A pull run among the imports."""

from datetime import timedelta

from django.utils import timezone

from ingestion.channels.pull import runs
from tests.ingestion.channels.pull.server import rows
from tests.support.letters import current


def test_runs_are_listed_and_one_that_changed_something_outlives_pruning(erp, server, api):
    server.answer = lambda request: rows(1)
    assert [erp.counts() for _ in range(3)] == [(1, 0, 0), (0, 1, 0), (0, 1, 0)]
    listed = api.all("/imports")
    assert [(each["kind"], each["made"]) for each in listed] == [("pull", 0), ("pull", 0), ("pull", 1)]
    assert [len(api.all("/audit", subject=f"import {each['id']}")) for each in listed] == [0, 0, 1]

    runs.prune_runs(timezone.now() + timedelta(days=1))
    assert api.all("/imports") == listed[::2]
    assert api.post(f"/imports/{listed[2]['id']}/undo", {"reason": "Test data"}).data["cancelled"] == 1
    assert (erp.counts(), current(api)) == ((0, 1, 0), {})

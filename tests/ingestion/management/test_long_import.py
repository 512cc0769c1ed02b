"""A file long enough for a second process to prepare it."""

import pytest

from benchmarks.data import Trades
from tests.support.programs import eventually


@pytest.mark.only_on("postgres")
@pytest.mark.long
def test_a_long_import_that_is_killed_can_be_run_again(site):
    trades = Trades(16_000)
    path = trades.write(site.folder)
    first = site.start("import_file", path, "--source", "erp")
    eventually(site.lake_rows)
    first.kill_9()

    counts = site.run_json("import_file", path, "--source", "erp")
    assert counts["accepted"] + counts["duplicate"] + counts["rejected"] == trades.count
    rows = site.lake_rows()
    assert (len(rows), len({row["EventId"] for row in rows}), sum(row["QuantityMt"] for row in rows)) == trades.totals
    assert site.run_json("reconcile")["ok"]

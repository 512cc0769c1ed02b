import os
import signal
import sys
from pathlib import Path

import pytest

from tests.support.programs import eventually

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.skipif(sys.platform != "linux", reason="needs thread ids")]


def terminate_through_another_thread(process):
    """Any thread may take a process's signal. Linux prefers the one whose id was named, unless that blocks signals."""
    others = sorted({int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()} - {process.pid})
    oldest = next(each for each in others if f"SigBlk:\t{0:016}" in Path(f"/proc/{each}/status").read_text())
    os.kill(oldest, signal.SIGTERM)
    return process.wait(timeout=30)


@pytest.mark.long
def test_serve_stops_whichever_thread_takes_the_signal(site):
    server = site.serve()
    site.api.push()
    eventually(site.lake_rows)

    assert terminate_through_another_thread(server) == 0


@pytest.mark.long
def test_a_role_stops_whichever_thread_takes_the_signal(site):
    site.serve("--api-only")
    site.api.push()
    writer = site.start("write_lake")
    eventually(site.lake_rows)

    assert terminate_through_another_thread(writer) == 0

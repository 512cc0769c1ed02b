"""The lake writer, as a process of its own, killed at each point of a round."""

import sys

import pytest

from tests.faults.checker import Checker
from tests.faults.load import Load, over_http

# Runs `write_lake`, which kills itself at the given call of `os.replace`.
DIES_AT = """
import os, signal, sys
from bunkerflow.cli import main
call, after = sys.argv[1:]
real, calls = os.replace, iter(range(int(call), 0, -1))
def fatal(*arguments, **options):
    if next(calls) > 1:
        return real(*arguments, **options)
    if after == "after":
        real(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)
os.replace = fatal
sys.argv = ["bunkerflow", "write_lake"]
main()
"""


@pytest.mark.only_on("postgres")
@pytest.mark.long
def test_the_lake_writer_is_killed_in_mid_write_and_before_its_bookkeeping(site):
    site.serve("--api-only")
    with Checker(site) as checker:
        with Load(checker, [over_http(site.api)] * 2) as load:
            for moment in (["3", "before"], ["3", "after"], ["1", "before"]):  # a round's first is the tie's
                load.flows()
                assert site.spawn([sys.executable, "-c", DIES_AT, *moment]).wait(timeout=60) == -9
            load.flows()
        site.start("write_lake")
        site.start("match_deals")
        checker.verify()
    assert site.run_json("reconcile")["ok"]
    assert not list(site.lake.rglob("*.draft"))

"""The checker must be able to fail. The faults here are the ones that the sound product survives."""

import sys

import pytest

from tests.faults.deployed.database import LANDINGS
from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")


def kill_landing_in_a_batch(deployment, *, at_commit, then_start=None):
    with deployment.database.gate("landing", LANDINGS, at_commit=at_commit) as held:
        deployment.push(*deployment.new(20))
        held()
        deployment.kill("landing")
    deployment.bus.expire_locks()
    deployment.start("landing", program=then_start)


def with_bug(name):
    return [sys.executable, "-m", "tests.faults.deployed.planted", name]


def comes_to_break_only(deployment, promise):
    """While events still move, the lake may lag behind a query store that was read a moment earlier."""

    def at_rest():
        assert set(deployment.checker.broken_promises()) == {promise}
        return True

    return eventually(at_rest)


@pytest.mark.long
def test_an_early_acknowledgement_is_caught_and_a_repair_passes_the_duplicate_window(deployment):
    kill_landing_in_a_batch(deployment, at_commit=False, then_start=with_bug("early_acknowledgement"))
    deployment.verify()

    kill_landing_in_a_batch(deployment, at_commit=False)
    assert comes_to_break_only(deployment, 1)

    assert deployment.site.run_json("reconcile", "--repair")["repairs"]["published"] > 0
    deployment.verify()


@pytest.mark.long
def test_a_missing_inbox_is_caught(deployment):
    kill_landing_in_a_batch(deployment, at_commit=True)
    deployment.verify()

    kill_landing_in_a_batch(deployment, at_commit=True, then_start=with_bug("missing_inbox"))
    assert comes_to_break_only(deployment, 2)
    deployment.is_verified = False

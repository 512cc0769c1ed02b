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


def broken_at_rest(deployment):
    return eventually(lambda: 6 not in (broken := deployment.checker.broken_promises()) and [set(broken)])[0]


def test_an_early_acknowledgement_is_caught_and_a_repair_passes_the_duplicate_window(deployment):
    kill_landing_in_a_batch(deployment, at_commit=False, then_start=with_bug("early_acknowledgement"))
    deployment.verify()

    kill_landing_in_a_batch(deployment, at_commit=False)
    assert broken_at_rest(deployment) == {1}

    assert deployment.site.run_json("reconcile", "--repair")["repairs"]["published"] > 0
    deployment.verify()


def test_a_missing_inbox_is_caught(deployment):
    kill_landing_in_a_batch(deployment, at_commit=True)
    deployment.verify()

    kill_landing_in_a_batch(deployment, at_commit=True, then_start=with_bug("missing_inbox"))
    assert broken_at_rest(deployment) == {2}
    deployment.is_verified = False

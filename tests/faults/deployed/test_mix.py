"""Faults at random, several at a time. scripts/soak.sh runs this for longer."""

import os
import time

import pytest

from tests.faults.deployed.deployment import ROLES
from tests.faults.deployed.saboteur import Faults, Killer
from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")

SEED = int(os.environ.get("SOAK_SEED", "1"))
SECONDS = float(os.environ.get("SOAK_SECONDS", "inf"))
KILLS = float(os.environ.get("SOAK_KILLS", len(ROLES)))
IS_LONG = len(ROLES) < KILLS
# A long run has two of each worker. A short one kills each role once.
TWINS = [f"{role} 2" for role in ROLES if IS_LONG and role not in ("api", "celery-beat")]
# On average, and a turn may take as long again. Any less, and the last holder's lease would never have run out.
SECONDS_BETWEEN_TURNS = 6 if IS_LONG else 3


@pytest.mark.timeout(600 + min(SECONDS, 60 * KILLS))
def test_a_seeded_mix_of_faults(deployment):
    print(f"Seed {SEED}. To stage these faults again: scripts/soak.sh --seed {SEED}")
    deployment.start(*TWINS)
    with deployment.load(SEED, pause=0.8) as load:
        load.flows()
        killer, faults = Killer(deployment, SEED, SECONDS_BETWEEN_TURNS), Faults(deployment, SEED, IS_LONG)
        began = time.monotonic()
        with faults.staging() as staging:
            while killer.kills.total() < KILLS and time.monotonic() < began + SECONDS and not staging.done():
                killer.strike(ROLES if IS_LONG else set(ROLES) - set(killer.kills))
        minutes = (time.monotonic() - began) / 60
        eventually(killer.are_all_back, seconds=180)
        deployment.keeps_landing()
    assert deployment.stop(*TWINS) == [0] * len(TWINS)
    deployment.verify(seconds=300)

    report = deployment.site.run_json("reconcile")
    assert report["findings"] == []
    eventually(lambda: deployment.api.metric("bunkerflow_seal_lag_seconds") == 0)
    sealed = deployment.site.run_json("audit", "verify")
    assert sealed["treeSize"] >= deployment.landed()
    changes, events, orders = deployment.checker.acknowledgements, deployment.landed(), deployment.buyer.orders
    print(f"{killer.kills.total():,} kills in {minutes:.1f} minutes, {killer.caught_writing:,} of them in mid-write.")
    print(f"Killed: {dict(killer.kills)}. Staged: {dict(faults.staged)}.")
    print(f"All nine promises held for {changes:,} acknowledged changes, {events:,} events and {orders:,} orders.")

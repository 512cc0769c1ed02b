"""Faults at random, several at a time. scripts/soak.sh runs this for longer."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.faults.deployed.deployment import ROLES
from tests.stand_ins.servicebus import Role
from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")

SEED = int(os.environ.get("SOAK_SEED", "1"))
SECONDS = float(os.environ.get("SOAK_SECONDS", "inf"))
KILLS = float(os.environ.get("SOAK_KILLS", len(ROLES)))
IS_LONG = len(ROLES) < KILLS
# A long run has two of each worker, and some faults that outlast a lease, so that one takes over from the other.
TWINS = [f"{role} 2" for role in ROLES if IS_LONG and role not in ("api", "celery-beat")]

_BUS_FAULTS = ["down", "server_busy", "entity_full", "silent", "remove_entity", "lose_replies"]


class Saboteur:
    """Each round kills one to four roles, and may stage another fault around that. Every role has its turn."""

    def __init__(self, deployment, seed):
        self._deployment, self._dice = deployment, random.Random(seed)
        self._turns = []
        self.staged = Counter()

    def round(self):
        deployment, dice = self._deployment, self._dice
        self._turns = self._turns or dice.sample(ROLES + TWINS, len(ROLES + TWINS))
        victims = [self._turns.pop() for _ in range(min(dice.randint(1, 4), len(self._turns)))]
        fault = dice.choice([self._bus, self._kafka, self._postgres, self._redis, self._pause, self._time, None])
        with ExitStack() as healing:
            if fault:
                fault(healing, victims)
                self.staged[fault.__name__.strip("_")] += 1
            time.sleep(12 if IS_LONG and dice.random() < 0.2 else dice.uniform(0, 2))
            for role in victims:
                deployment.kill(role)
                self.staged["kills"] += 1
                time.sleep(dice.uniform(0, 0.5))
        deployment.start(*victims)
        if not self._turns:
            deployment.keeps_landing()

    def _bus(self, healing, victims):
        bus = self._deployment.bus
        fault = self._dice.choice([*_BUS_FAULTS, Role.SEND, Role.LISTEN])
        bus.revoke_key(fault) if isinstance(fault, Role) else getattr(bus, fault)()
        healing.callback(bus.up)

    def _kafka(self, healing, victims):
        network, broker = self._deployment.kafka.faults, self._deployment.kafka.broker
        faults = [(network.down, network.up), (network.reset, network.up), (broker.crash, broker.start)]
        stage, heal = self._dice.choice(faults)
        stage()
        healing.callback(heal)

    def _postgres(self, healing, victims):
        self._deployment.database.crash()
        healing.callback(self._deployment.database.start)

    def _redis(self, healing, victims):
        self._deployment.redis.flush()

    def _pause(self, healing, victims):
        for name in self._dice.sample([name for name in ROLES + TWINS if name not in ("api", *victims)], 2):
            self._deployment.processes[name].send_signal(signal.SIGSTOP)
            healing.callback(self._deployment.processes[name].send_signal, signal.SIGCONT)

    def _time(self, healing, victims):
        self._deployment.bus.expire_locks()
        healing.callback(self._deployment.bus.end_duplicate_windows)


@pytest.mark.timeout(600 + min(SECONDS, 60 * KILLS))
def test_a_seeded_mix_of_faults(deployment):
    print(f"Seed {SEED}. To stage these faults again: scripts/soak.sh --seed {SEED}")
    deployment.start(*TWINS)
    saboteur, deadline = Saboteur(deployment, SEED), time.monotonic() + SECONDS
    with deployment.load(SEED, pause=0.8) as load:
        load.flows()
        while saboteur.staged["kills"] < KILLS and time.monotonic() < deadline:
            saboteur.round()
    assert deployment.stop(*TWINS) == [0] * len(TWINS)
    deployment.verify(seconds=300)

    report = deployment.site.run_json("reconcile")
    assert report["findings"] == []
    eventually(lambda: deployment.api.metric("bunkerflow_seal_lag_seconds") == 0)
    sealed = deployment.site.run_json("audit", "verify")
    assert sealed["treeSize"] >= deployment.landed()
    changes, events, orders = deployment.checker.acknowledgements, deployment.landed(), deployment.buyer.orders
    print(f"Staged: {dict(saboteur.staged)}.")
    print(f"All eight promises held for {changes:,} acknowledged changes, {events:,} events and {orders:,} orders.")

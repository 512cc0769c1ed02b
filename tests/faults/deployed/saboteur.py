"""Kills the roles of a deployment, and stages other faults meanwhile."""

import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.faults.deployed.deployment import ROLES
from tests.faults.deployed.forked import Forked
from tests.stand_ins.servicebus import Role
from tests.support.site import Process

_BUS_FAULTS = ["down", "server_busy", "entity_full", "silent", "remove_entity", "lose_replies"]
_MOST_STARTING = 4
_MOST_SECONDS_TO_START = 180


class Killer:
    """Once a role's turn has come, kills the first of its processes that is caught in a transaction that has written.

    A role that writes nothing for a while is killed all the same. Nothing waits for the replacement to start.
    """

    def __init__(self, deployment, seed, seconds_between_turns):
        self._deployment, self._dice, self._between = deployment, random.Random(seed), seconds_between_turns
        self._turns = {role: time.monotonic() + self._dice.uniform(0, 4) for role in ROLES}
        self._starting = {}
        self.kills, self.caught_writing = Counter(), 0

    def strike(self, roles):
        """Kills a process of one of the roles, if one is due."""
        deployment, now = self._deployment, time.monotonic()
        self._note_starts()
        running = [name for name in list(deployment.processes) if name not in self._starting]
        waited = {name: now - self._turns[_role(name)] for name in running if _role(name) in roles}
        due = sorted(name for name, seconds in waited.items() if seconds > 0)
        if not due or len(self._starting) >= _MOST_STARTING:
            time.sleep(0.1)
            return
        writing = deployment.database.writing().intersection(due)
        if not (victims := sorted(writing) or [name for name in due if waited[name] > self._between]):
            time.sleep(0.01)
            return
        victim = self._dice.choice(victims)
        deployment.kill(victim)
        self._replace(victim)
        self._await_turn(_role(victim))
        self.kills[_role(victim)] += 1
        self.caught_writing += victim in writing

    def are_all_back(self):
        self._note_starts()
        return not self._starting

    def _await_turn(self, role):
        self._turns[role] = time.monotonic() + self._dice.uniform(0, 2 * self._between)

    def _replace(self, name):
        # The API starts its server afresh, whichever way it was started itself.
        self._deployment.launch(name, kind=Process if name == "api" else Forked)
        self._starting[name] = time.monotonic()

    def _note_starts(self):
        for name, since in list(self._starting.items()):
            process = self._deployment.processes[name]
            if name == "api" and "CommandError: The database is unavailable" in process.output:
                process.wait()
                self._replace(name)  # as its supervisor would: unlike a worker, `serve` does not wait for one
            elif self._deployment.is_live(name):
                del self._starting[name]
                if name == "api":  # it has no twin, and its senders need time to get through
                    self._await_turn(name)
            assert time.monotonic() - since < _MOST_SECONDS_TO_START, f"{name} did not come back"


class Faults:
    """Stages one fault after another, with a calm between them in which the work can catch up."""

    def __init__(self, deployment, seed, is_long):
        self._deployment, self._dice, self._is_long = deployment, random.Random(seed), is_long
        self.staged = Counter()

    @contextmanager
    def staging(self):
        """Yields a future that is done early only if staging has failed. All is healed when the block ends."""
        stopping = threading.Event()
        with ThreadPoolExecutor() as pool:
            running = pool.submit(self._stage, stopping)
            try:
                yield running
            finally:
                stopping.set()
            running.result()

    def _stage(self, stopping):
        dice = self._dice
        while not stopping.is_set():
            faults = [self._bus, self._kafka, self._postgres, self._redis, self._pause, self._time, self._receiver]
            with ExitStack() as healing:
                (fault := dice.choice(faults))(healing)
                self.staged[fault.__name__.strip("_")] += 1
                # Some outlast a lease, so that one twin takes over from the other.
                stopping.wait(12 if self._is_long and dice.random() < 0.2 else dice.uniform(0, 2))
            stopping.wait(dice.uniform(0, 16 if self._is_long else 2))

    def _bus(self, healing):
        bus = self._deployment.bus
        fault = self._dice.choice([*_BUS_FAULTS, Role.SEND, Role.LISTEN])
        bus.revoke_key(fault) if isinstance(fault, Role) else getattr(bus, fault)()
        healing.callback(bus.up)

    def _kafka(self, healing):
        network, broker = self._deployment.kafka.faults, self._deployment.kafka.broker
        faults = [(network.down, network.up), (network.reset, network.up), (broker.crash, broker.start)]
        stage, heal = self._dice.choice(faults)
        stage()
        healing.callback(heal)

    def _postgres(self, healing):
        self._deployment.database.crash()
        healing.callback(self._deployment.database.start)

    def _redis(self, healing):
        self._deployment.redis.flush()

    def _pause(self, healing):
        chosen = self._dice.sample([role for role in ROLES if role != "api"], 2)
        for process in filter(None, map(self._deployment.processes.get, chosen)):
            process.send_signal(signal.SIGSTOP)
            healing.callback(process.send_signal, signal.SIGCONT)

    def _time(self, healing):
        self._deployment.bus.expire_locks()
        healing.callback(self._deployment.bus.end_duplicate_windows)

    def _receiver(self, healing):
        answers = self._deployment.receiver.answers
        answers += [self._dice.choice([503, (429, {"Retry-After": "1"}), lambda connection: None])] * 10
        healing.callback(answers.clear)


def _role(name):
    return name.split()[0]

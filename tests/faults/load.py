"""Senders that behave as real ones do: they amend, cancel, repeat themselves and try again after a failure."""

import json
import random
import threading

import requests

from tests.faults.checker import Change
from tests.support.programs import eventually


def changes(source, name, seed):
    """Batches without end. Most changes are new trades; some are late, repeated or final."""
    dice, latest, made = random.Random(f"{seed} {name}"), {}, []
    while True:
        batch = []
        for _ in range(dice.choice([1, 1, 5, 20])):
            earlier = dice.choice(made) if made else None
            roll = dice.random()
            if earlier and roll < 0.15:
                batch.append(earlier)
                continue
            if earlier and roll < 0.4 and not (last := latest[earlier.record_id]).cancels:
                change = last._replace(version=last.version + 1, cancels=roll < 0.18)
            else:
                change = Change(source, f"{name}-{len(latest)}", 1)
            latest[change.record_id] = change
            made.append(change)
            batch.append(change)
        dice.shuffle(batch)
        yield batch


class Load:
    """Runs each sender in a thread until the block ends. A sender is `(source, send)`.

    `send(batch)` returns one receipt per change, or None if the batch was not acknowledged.
    """

    def __init__(self, checker, senders, seed=0, pause=0.05):
        self._checker, self._pause = checker, pause
        self._stopping = threading.Event()
        self._errors = []
        self._threads = [
            threading.Thread(target=self._run, args=[changes(source, f"s{seed}n{number}", seed), send])
            for number, (source, send) in enumerate(senders)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        assert not self._errors

    def flows(self, more=40):
        """Waits until that many further changes have been acknowledged."""
        wanted = self._checker.acknowledgements + more
        eventually(lambda: self._errors or self._checker.acknowledgements >= wanted)
        assert not self._errors

    def _run(self, batches, send):
        batch = next(batches)
        while not self._stopping.wait(self._pause):
            self._checker.sending(batch)
            try:
                receipts = send(batch)
            except Exception as error:
                self._errors.append(error)
                return
            if receipts:
                for change, receipt in zip(batch, receipts, strict=True):
                    self._checker.acknowledged(change, receipt)
                batch = next(batches)


def over_http(api):
    def send(batch):
        bodies = [change.submission for change in batch]
        try:
            reply = api.post("/ingest/batch", bodies) if bodies[1:] else api.post("/ingest", bodies[0])
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            return None
        if reply.status == 503:
            return None
        receipts = reply.data.get("results", [reply.data])
        assert all(receipt["outcome"] != "Rejected" for receipt in receipts), receipts
        return receipts

    return "desk", send


def over_kafka(kafka, topic):
    producer = kafka.producer(**{"message.timeout.ms": 2000})

    def send(batch):
        errors = []
        for change in batch:
            value = json.dumps(change.fields)
            producer.produce(topic, value, change.record_id, on_delivery=lambda error, _: errors.append(error))
        producer.flush()
        return None if any(errors) else [None] * len(batch)

    return "desk", send


def over_feed(feed):
    """What a source shows is as good as acknowledged: it must be pulled sooner or later."""

    def send(batch):
        feed.show(batch)
        return [None] * len(batch)

    return "desk", send

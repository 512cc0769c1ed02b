import pytest


@pytest.fixture(autouse=True)
def _short_receives(monkeypatch):
    monkeypatch.setattr("bunkerflow.messaging.transports.servicebus.receiver._WAIT_SECONDS", 0.1)

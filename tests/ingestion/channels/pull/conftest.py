import pytest

from tests.ingestion.channels.pull.server import Server


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits between tries, which are noted instead of sat out."""
    pauses = []
    monkeypatch.setattr("ingestion.channels.pull.http.wire.sleep", pauses.append)
    return pauses


@pytest.fixture
def erp(server, configure, api):
    from tests.ingestion.channels.pull.erp import Erp  # pytest may load this file before Django is set up

    return Erp(server, configure, api)

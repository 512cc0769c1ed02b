import pytest

from tests.support.receiver import SECRET, Receiver


@pytest.fixture
def receiver(db, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    with Receiver() as server:
        yield server


@pytest.fixture
def start(db, configure):
    """Does what any process does as it starts with this configuration."""
    from bunkerflow.runtime import roles

    def run(text):
        configure(text)
        for each in roles.starts:
            each()

    return run

"""A pytest plugin that chooses the quick tests, and spreads a whole run over its workers."""

import pytest

_SERVERS = {"deployment", "_kafka_broker"}
"""Fixtures that take long to start, so one worker runs all the tests that use one."""
_PROGRAMS = _SERVERS | {"site", "servicebus", "redis_server", "azurite", "terraform"}
_SLOW = ("tests/bunkerflow/management/", "tests/stand_ins/", "tests/notebooks/")
"""Tests that start programs without a fixture."""
_CORE = (
    "tests/ingestion/channels/files/test_importing.py",
    "tests/ingestion/repair/test_replay.py",
    "tests/landing/lake/test_writer.py",
    "tests/bunkerflow/orders/test_workflows.py",
)
"""The tests with a database that count as quick. Between them they take a trade from a file to the lake."""


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the rules, and one path through the database")


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in its own hook
def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)
    for item in items:
        group = min(_SERVERS.intersection(item.fixturenames), default=item.location[0])
        item.add_marker(pytest.mark.xdist_group(group))
    # The long ones first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: (_SERVERS.isdisjoint(item.fixturenames), _PROGRAMS.isdisjoint(item.fixturenames)))


def _is_quick(item):
    file = item.location[0]
    if file.startswith(_SLOW) or not _PROGRAMS.isdisjoint(item.fixturenames):
        return False
    return "db" not in item.fixturenames or file in _CORE

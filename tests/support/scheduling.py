"""A pytest plugin that chooses the tests of a run (quick, usual or long), and spreads them over its workers."""

import pytest

_SERVERS = {"deployment", "_kafka_broker"}
"""Fixtures that take long to start, so one worker runs all the tests that use one."""
_PROGRAMS = _SERVERS | {"site", "sites", "servicebus", "redis_server", "azurite", "terraform"}
_STARTS_PROGRAMS = ("tests/bunkerflow/management/", "tests/stand_ins/", "tests/notebooks/")
_QUICK = ("tests/ingestion/channels/files/test_importing.py", "tests/landing/lake/test_writer.py")
"""The tests with a database that count as quick. Between them they take a trade from a file to the lake."""
_ON_BOTH = (
    "tests/bunkerflow/audit/test_sealing.py",
    "tests/bunkerflow/database/",
    "tests/bunkerflow/orders/test_stock.py",
    "tests/bunkerflow/runtime/",
    "tests/compatibility/",
    "tests/ingestion/pipeline/test_revisions.py",
    "tests/ingestion/repair/corrections/test_undoing.py",
    "tests/landing/api/",
    "tests/landing/deals/test_api.py",
    "tests/landing/lake/test_writer.py",
    "tests/landing/reconcile/test_rota.py",
)
"""Where the two databases differ most. Other tests that suit both meet PostgreSQL only in a long run."""


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the rules, and one path through the database")
    parser.addoption("--long", action="store_true", help="also the long tests, and all that suit it on PostgreSQL")


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in its own hook
def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        is_chosen = _is_quick if config.getoption("quick") else _is_usual
        config.hook.pytest_deselected(items=[item for item in items if not is_chosen(item)])
        items[:] = filter(is_chosen, items)
    for item in items:
        group = min(_SERVERS.intersection(item.fixturenames), default=item.location[0])
        item.add_marker(pytest.mark.xdist_group(group))
    # The long ones first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: (_SERVERS.isdisjoint(item.fixturenames), _PROGRAMS.isdisjoint(item.fixturenames)))


def _is_usual(item):
    if item.get_closest_marker("long"):
        return False
    is_first_pass = item.config.getoption("database") == "sqlite"
    return is_first_pass or bool(item.get_closest_marker("only_on")) or item.location[0].startswith(_ON_BOTH)


def _is_quick(item):
    file = item.location[0]
    if not _is_usual(item) or file.startswith(_STARTS_PROGRAMS) or not _PROGRAMS.isdisjoint(item.fixturenames):
        return False
    return "db" not in item.fixturenames or file in _QUICK

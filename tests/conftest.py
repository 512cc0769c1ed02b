"""The suite runs once per database: `pytest --database sqlite`, then `pytest --database postgres`.

The second pass leaves out the tests that touch no database.
"""

import os
import shutil
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings as django_settings
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.api import Api
from tests.support.postgres import Postgres
from tests.support.programs import MissingProgram, Ran
from tests.support.site import Site

_PRODUCT_VARIABLES = ("BUNKERFLOW_", "SERVICEBUS_", "KAFKA_", "OTEL_", "DATABASE_URL", "REDIS_URL")
_SERVER = pytest.StashKey[Postgres | MissingProgram]()

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # A developer's own settings must never lead a test to a real database or broker.
    for name in [name for name in os.environ if name.startswith(_PRODUCT_VARIABLES)]:
        del os.environ[name]
    home = Path(tempfile.mkdtemp(prefix="bunkerflow-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(home))
    (home / "empty.toml").touch()
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "bunkerflow.settings",
        "BUNKERFLOW_HOME": str(home),
        "BUNKERFLOW_CONFIG": str(home / "empty.toml"),
        "BUNKERFLOW_API_KEYS": Api.KEY,
    }
    if config.getoption("database") == "postgres":
        try:
            server = config.stash[_SERVER] = Postgres()
        except MissingProgram as missing:
            config.stash[_SERVER] = missing
        else:
            config.add_cleanup(server.remove)
            os.environ["DATABASE_URL"] = server.create_database()
    database = django_settings.DATABASES["default"]
    if "sqlite" in database["ENGINE"]:
        database.setdefault("TEST", {})["NAME"] = str(home / "tests.sqlite3")  # a file, so that threads share it
    django_settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    django_settings.WHITENOISE_AUTOREFRESH = True  # or each new test client would index every static file


def pytest_collection_modifyitems(config, items):
    database = config.getoption("database")

    def belongs(item):
        if only_on := item.get_closest_marker("only_on"):
            return only_on.args[0] == database
        return database == "sqlite" or {"db", "site"} & set(item.fixturenames)

    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)
    if isinstance(missing := config.stash.get(_SERVER, None), MissingProgram):
        for item in items:
            item.add_marker(pytest.mark.skip(reason=str(missing)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgram):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))
    return _refuse_skip(item.config, report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip(collector.config, (yield))


def _refuse_skip(config, report):
    if report.skipped and config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped: {report.longrepr[2]}"
    return report


@pytest.fixture
def db(django_db_setup, django_db_blocker, settings, tmp_path):
    """The database and an empty lake, in this process. Unlike pytest-django's fixture, commits are real."""
    settings.BUNKERFLOW_LAKE = str(tmp_path / "lake")
    settings.BUNKERFLOW_AUDIT_FOLDER = tmp_path / "audit_keys"
    with django_db_blocker.unblock():
        if connection.vendor == "sqlite":
            connection.cursor().execute("PRAGMA journal_mode=WAL")
        yield
        empty_tables()


def empty_tables():
    made_by_migrate = {"auth_group", "auth_group_permissions", "auth_permission", "django_content_type"}
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True) if model._meta.managed}
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables - made_by_migrate:
            cursor.execute(f'DELETE FROM "{table}"')


@pytest.fixture
def configure(settings, tmp_path):
    """Puts the given text in force as bunkerflow.toml, in this process."""

    def write(text):
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".toml", dir=tmp_path, delete=False) as file:
            file.write(text)
        settings.BUNKERFLOW_CONFIG = file.name

    return write


@pytest.fixture
def api(db):
    """The HTTP API, in this process."""
    return Api.in_process()


@pytest.fixture(scope="session")
def _migrated(request, tmp_path_factory):
    """An installation to copy, since migrating takes longer than most tests."""
    server = request.config.stash.get(_SERVER, None)
    with Site(tmp_path_factory.mktemp("migrated") / "site", server and server.create_database()) as site:
        site.run("migrate").check_returncode()
    return site


@pytest.fixture
def site(request, tmp_path):
    """An installation for real processes, with a home and a database of its own.

    They are migrated and empty. For a test marked `first_start`, nothing has run yet.
    """
    server = request.config.stash.get(_SERVER, None)
    model = None if request.node.get_closest_marker("first_start") else request.getfixturevalue("_migrated")
    with Site(tmp_path / "site", server and server.create_database(like=model and model.database_url)) as site:
        if model:
            shutil.copytree(model.folder / "data", site.folder / "data", ignore=shutil.ignore_patterns("secret_key"))
        yield site


@pytest.fixture
def command(db):
    """Runs a command in this process, and returns its exit status and what it printed."""

    def run(*arguments):
        output = StringIO()
        with redirect_stdout(output):
            try:
                call_command(*map(str, arguments), skip_checks=False)
            except CommandError as error:
                return Ran(error.returncode, output.getvalue(), str(error))
        return Ran(0, output.getvalue(), "")

    return run

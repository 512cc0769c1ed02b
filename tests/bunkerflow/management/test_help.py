import pytest
from django.core.management import get_commands

from bunkerflow import __version__, cli
from bunkerflow.management import catalog

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def bunkerflow(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["bunkerflow", *arguments])
        cli.main()
        return capsys.readouterr().out

    return run


def test_every_command_of_ours_is_listed_once_and_every_other_can_be_run():
    commands = get_commands()
    ours = [name for name, app in commands.items() if app.startswith(("bunkerflow", "ingestion", "landing", "sources"))]
    assert sorted(catalog.COMMANDS) == sorted([*ours, "migrate"]), "Bring bunkerflow/management/catalog.py up to date."
    assert [name for name in commands if not catalog.exists(name)] == []


@pytest.mark.parametrize("arguments", [[], ["help"], ["--help"], ["-h"], ["help", "--help"]])
def test_the_overview_explains_each_command_within_a_narrow_terminal(bunkerflow, arguments):
    lines = bunkerflow(*arguments).splitlines()
    assert [line.split()[0] for line in lines if line.startswith("  ") and len(line.split()) > 3] == catalog.COMMANDS
    assert max(map(len, lines)) <= 80


def test_the_version_is_ours(bunkerflow):
    assert bunkerflow("--version") == f"BunkerFlow {__version__}\n"


@pytest.mark.parametrize(
    ("typed", "guess"),
    [("reconcil", "reconcile"), ("import-file", "import_file"), ("SERVE", "serve"), ("lake", "write_lake")],
)
def test_a_mistyped_command_gets_the_nearest(bunkerflow, typed, guess):
    with pytest.raises(SystemExit, match=f"no command '{typed}'. Did you mean {guess}"):
        bunkerflow(typed)


@pytest.mark.parametrize("typed", ["xyzzy", "--demo", "", "a.b", "__init__"])
def test_any_other_word_is_sent_to_the_list(bunkerflow, typed):
    with pytest.raises(SystemExit, match="`bunkerflow --help` lists them all"):
        bunkerflow(typed)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--help"], "Bring trades in"),
        (["help", "audit", "verify"], "--since CHECKPOINT_FILE"),
        (["reprot"], "Did you mean report"),
    ],
)
@pytest.mark.first_start
def test_asking_creates_no_file_and_needs_no_sound_setting(site, arguments, expected):
    done = site.run(*arguments, DATABASE_URL="mysql://db", BUNKERFLOW_LOG_LEVEL="loud")
    assert expected in done.stdout + done.stderr
    assert list(site.folder.iterdir()) == []

"""One pull per source at a time, what is kept of it, and the command."""

import json
import threading
from datetime import timedelta
from io import StringIO

import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.utils import timezone

from bunkerflow.runtime import leases, loop
from bunkerflow.runtime.models import Lease
from ingestion import config
from ingestion.channels import pull
from ingestion.channels.pull import runs
from ingestion.models import PullRun
from ingestion.monitoring import source_status
from tests.ingestion.channels.pull.server import Answer, at, rows, stamped
from tests.support.programs import eventually

sqlite_only = pytest.mark.only_on("sqlite")


def outcomes():
    return list(PullRun.objects.order_by("id").values_list("outcome", flat=True))


def test_a_source_is_pulled_by_one_at_a_time(erp, server):
    server.answer = lambda request: server.released.wait() and rows(1)
    begun = pull.start("erp", "operator")
    assert (begun.outcome, begun.started_by) == ("running", "operator")

    pull.jobs()[0].run()
    with pytest.raises(pull.PullError, match="Another pull of erp is under way"):
        pull.start("erp", "operator")
    server.released.set()
    assert erp.counts() == (0, 1, 0)
    assert (outcomes(), len(server.requests)) == (["succeeded", "succeeded"], 2)


def test_a_run_that_was_paused_past_its_lease_stores_nothing(erp, server):
    server.answers(rows(1, quantityMt="2"), rows(1, quantityMt="1"))
    with runs.begin("erp", "paused") as paused:
        Lease.objects.update(holder="", expires_at=timezone.now() - timedelta(seconds=1))
        erp.counts()
        with pytest.raises(leases.LeaseLost):
            paused.read_to_the_end()
    assert (erp.quantities, outcomes()) == ({1: 2}, ["interrupted", "succeeded"])


def test_a_silent_or_failing_source_never_delays_another(api, server, configure):
    configure(
        "".join(f'sources.{name}.pull = {{ url = "{server.url}/{name}", every_seconds = 0.05 }}\n' for name in "abc")
    )
    answers = {"/a": lambda: server.released.wait() and [], "/b": lambda: b"<html>", "/c": lambda: rows(1)}
    server.answer = lambda request: answers[request.path]()
    threads = loop.WorkerThreads()
    threads.start(job.as_worker() for job in pull.jobs())
    try:
        eventually(lambda: PullRun.objects.filter(source="c", outcome="succeeded").count() >= 3)
        eventually(lambda: PullRun.objects.filter(source="b", outcome="failed").exists())
        assert eventually(lambda: [run.outcome for run in PullRun.objects.filter(source="a")]) == ["running"]
    finally:
        server.released.set()
        threads.stop()


def test_only_a_whole_run_is_a_success_and_pruning_keeps_the_status(erp, server, api):
    def status():
        names = ["last_success_timestamp_seconds", "pull_failing"]
        return [api.metric(f'bunkerflow_source_{name}{{source="erp"}}') for name in names]

    assert status() == [0, None]
    server.answers([], [], Answer(rows(1), headers={"Link": "</2>; rel=next"}))
    succeeded_at = [erp.run(), erp.run()][-1].finished_at.timestamp()
    assert status() == [pytest.approx(succeeded_at, abs=0.001), 0]
    for _ in range(3):
        erp.failure()
    failing_since = PullRun.objects.filter(outcome="failed").earliest("id").started_at
    assert runs.prune_runs(timezone.now() - timedelta(hours=1)) == 0
    assert runs.prune_runs(timezone.now()) == 2
    assert status() == [pytest.approx(succeeded_at, abs=0.001), 1]
    assert source_status.of_all_sources()[0].failing_since() == failing_since
    assert api.metric('bunkerflow_records_total{channel="batch",outcome="accepted"}') == 1


@sqlite_only
def test_a_field_that_the_source_renames_between_pulls_is_drift(erp, server, api):
    server.answers(rows(1, 2, 3, currency="USD"), rows(1, 2, 3, Waehrung="USD"))
    assert [erp.counts() for _ in range(3)] == [(3, 0, 0), (0, 3, 0), (0, 3, 0)]
    assert api.metric('bunkerflow_source_drift_total{source="erp"}') == 2


@sqlite_only
def test_a_dry_run_reads_every_page_and_stores_nothing(erp, server, capsys):
    erp.set('paging = { kind = "page" }\nsince = {}', 'fields.quantityMt = "Menge"')
    pages = [[stamped(1, 1, Menge="850,5")], [stamped(2, 2, Menge="5", vesselImo="9074720", Notiz="x")], []]
    server.answer = lambda request: pages[int(request.query["page"]) - 1]

    def stored():
        return {model: model.objects.count() for model in apps.get_models() if model._meta.managed}

    before = stored()
    call_command("pull", "erp", "--dry-run", "--json")
    preview = json.loads(capsys.readouterr().out)
    call_command("pull", "erp", "--dry-run")
    assert "Dry run, nothing stored" in capsys.readouterr().out
    assert stored() == before
    assert (preview["accepted"], preview["duplicate"], preview["rejected"]) == erp.counts() == (1, 0, 1)
    assert "Menge" in preview["mapping"]["quantityMt"]
    assert "Notiz" in preview["unusedFields"]
    assert [(cause["code"], cause["at"]) for cause in preview["failures"]] == [("invalid_imo", ["page 2, record 1"])]


@sqlite_only
def test_the_command_names_rejected_records_and_says_when_it_could_not_finish(erp, server, capsys):
    server.answers(rows(1) + rows(2, port="Singapore"), Answer(rows(3), headers={"Link": "</2>; rel=next"}))
    call_command("pull", " ERP")
    printed = capsys.readouterr().out
    assert "page 1, record 2" in printed
    assert printed.endswith("erp: 1 accepted, 0 duplicate, 1 rejected, 0 failed\n")

    with pytest.raises(CommandError, match="did not finish"):
        call_command("pull", "erp", "--json", stdout=(out := StringIO()))
    assert json.loads(out.getvalue()) == {"accepted": 1, "duplicate": 0, "rejected": 0, "failed": 0}
    with pytest.raises(CommandError, match=r"no \[sources.sap.pull\]. Pulled sources: erp"):
        call_command("pull", "sap")
    assert not Lease.objects.filter(name="pull sap").exists()


@pytest.mark.only_on("postgres")
def test_a_killed_pull_is_simply_run_again(site, server):
    site.configure(f'sources.erp.pull = {{ url = "{server.url}", paging.kind = "link_header", since = {{}} }}')
    on_page_two = threading.Event()

    def answer(request):
        if request.path == "/":
            return Answer([stamped(9, 9)], headers={"Link": "</older>; rel=next"})
        on_page_two.set()
        return server.released.wait() and [stamped(1, 1)]

    server.answer = answer
    killed = site.start("pull", "erp")
    assert on_page_two.wait(60)
    killed.kill_9()
    server.released.set()

    assert site.run_json("pull", "erp") == {"accepted": 1, "duplicate": 1, "rejected": 0, "failed": 0}
    assert [request.query for request in server.requests] == [{}] * 4
    assert sorted(row["TradeReference"] for row in site.lake_rows()) == ["T-1", "T-9"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('url = "https://me:hunter2@erp.example"', "url: a user and password do not belong here"),
        ('auth = { kind = "bearer", token_env = "hunter2.abc" }', "variable's name, not its value"),
        ('auth = { kind = "bearer", token_env = "A", token = "hunter2" }', "token: unknown key"),
        ('auth = { kind = "oauth2", form = { client_secret = "hunter2" } }', "client_secret does not belong here"),
        ('since = {}\nmissing_rows = "cancel"', "missing_rows needs a pull without since"),
        ('paging = { kind = "pages" }', "'next_url', 'link_header', 'cursor', 'offset', 'page'"),
        ('paging = { kind = "page", limit = 5 }', "limit: unknown key"),
        ('paging = { kind = "next_url", path = "$.[" }', "not a valid JSONPath"),
        ('records = "$..rows"', "can match several places"),
        (f'since = {{ template = "ge {at(0)}" }}', "template must contain"),
        ('headers = { Prefer = "a\\nb" }', "one line of ASCII"),
        ("every_seconds = nan", "every_seconds"),
    ],
)
def test_a_mistake_in_the_settings_stops_the_start(configure, setting, message):
    url = "" if setting.startswith("url") else 'url = "https://erp.example"'
    configure(f"[sources.erp.pull]\n{url}\n{setting}")
    with pytest.raises(ImproperlyConfigured) as raised:
        config.current()
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)

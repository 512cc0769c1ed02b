"""A source's card says what is the matter with it."""

from datetime import timedelta

from django.utils import timezone

from bunkerflow.messaging.models import DeadLetter
from bunkerflow.runtime import leases
from ingestion.channels.files import folder
from ingestion.models import PullRun
from tests.landing.console.support import reject
from tests.support.programs import eventually

PULLED = '[sources.erp.pull]\nurl = "http://127.0.0.1:1/never-called"'


def since(moment):
    return f"Failing since (UTC) {moment:%Y-%m-%d %H:%M:%S}"


def test_a_source_is_failing_while_all_that_it_sends_is_rejected(operator):
    reject(2, port="Spore")
    first = timezone.now() - timedelta(days=2)
    DeadLetter.objects.update(first_seen_at=first)
    reject(1, 2, port="Spore")
    page = operator.get("sources/")
    assert all(said in page.text for said in ("erp Failing 3 to mend", since(first), "Every record has been rejected"))
    assert "erp never Failing" in operator.get().text

    reject(1, 3)
    page = operator.get("sources/")
    assert ("erp 3 to mend" in page.text, "Failing" in page.text, "bf-good" in page.html) == (True, False, False)

    reject(1, 4, port="Spore")
    assert since(DeadLetter.objects.latest("id").first_seen_at) in operator.get("sources/").text


def test_a_pull_that_succeeds_with_only_rejected_records_is_not_green(operator, configure):
    configure(PULLED)
    PullRun.objects.create(source="erp", outcome="succeeded", finished_at=timezone.now(), rejected=1)
    reject(1, port="Spore")

    assert "erp Failing" in operator.get("sources/").text


def test_a_pull_runs_only_while_its_process_holds_the_lease(api, operator, configure):
    configure(PULLED)
    outcomes = ["failed", "succeeded", "interrupted", "failed", "running"]
    for hours, outcome in enumerate(outcomes, -len(outcomes)):
        run = PullRun.objects.create(source="erp", outcome=outcome)
        PullRun.objects.filter(pk=run.pk).update(started_at=timezone.now() + timedelta(hours=hours))

    def listed(outcome):
        return operator.get("ingestion/pullrun/", outcome=outcome).context["cl"].result_count

    with leases.hold("pull erp"):
        assert "A pull is under way" in operator.get("sources/").text
        assert (listed("running"), listed("interrupted")) == (1, 1)

    text = operator.get("sources/").text
    assert ("under way" in text, "The last pull was interrupted" in text) == (False, True)
    assert since(PullRun.objects.get(outcome="interrupted").started_at) in text
    assert (listed("running"), listed("interrupted")) == (0, 2)
    PullRun.objects.filter(outcome__in=["failed", "interrupted"]).delete()
    assert api.metric('bunkerflow_source_pull_failing{source="erp"}') == 1


def test_a_folder_whose_latest_file_was_refused_is_failing(operator, configure, tmp_path):
    configure(f'[sources.erp.folder]\npath = "{tmp_path}/inbox"\nsettle_seconds = 0')
    reject(1)
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/august.csv").write_text("a,b\n1,2\n")

    eventually(lambda: folder.jobs()[0].run() or (tmp_path / "inbox/failed/august.csv").exists())

    assert all(said in operator.get("sources/").text for said in ("erp Failing", "Its latest file was refused"))
    reject(1, 1)
    assert "erp Active" in operator.get("sources/").text

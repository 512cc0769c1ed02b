"""The overview, the sources, and finding a trade."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from bunkerflow.messaging import relay
from bunkerflow.messaging.models import OutboxEntry
from ingestion.models import Batch
from landing.console import charts
from landing.console.pages import overview
from landing.deals.upkeep import following
from landing.models import Reconciliation
from tests.landing.console.support import reject
from tests.support.letters import deliver
from tests.support.trades import trade

sqlite_only = pytest.mark.only_on("sqlite")


def test_the_charts_add_up_to_the_summary(api):
    ports = ["SGSIN", "NLRTM", "AEFJR", "USHOU", "GIGIB", "BEANR", "DKFRC", "KRPUS", "PABLB", "DEHAM"]
    grades = ["VLSFO", "HSFO", "MGO", "LSMGO", "MDO", "LNG", "B24", "B30", "B100", "ULSFO"]
    for n, (port, grade) in enumerate(zip(ports, grades, strict=True)):
        api.push(str(n), tradeReference=f"D-{n}", port=port, product=grade, quantityMt=f"{1000 - n}.1")
    Batch.objects.update(received_at=timezone.now() - timedelta(days=2))
    deliver(trade(), trade(), trade(port="Spore"))
    api.push("0", tradeReference="D-0", quantityMt="2000")
    api.push("1", status="cancelled")

    following.catch_up()
    tonnes = charts.tonnes_by_port()
    assert sum(tonnes.legend.values()) == sum(row["totalMt"] for row in api.get("/deals/summary").data["items"])
    assert (tonnes.bars[0][:2], tonnes.bars[-1].label, len(tonnes.legend)) == (("SGSIN", 3000), "others", 7)
    day, month = (charts.records_by_outcome(charts.PERIODS[name]) for name in ("day", "month"))
    assert (day.legend, len(day.bars)) == ({"accepted": 3, "duplicate": 1, "rejected": 1}, 24)
    assert month.legend["accepted"] == 13


@sqlite_only
def test_the_overview_names_each_kind_of_trouble(api, operator, configure, settings, monkeypatch):
    assert "No open dead letters" in operator.get().text
    configure("[sources.quiet]\nstale_after_seconds = 60")
    api.push()
    following.catch_up()
    monkeypatch.setattr(relay, "deliver_now", lambda *_, **__: None)
    reject(3)
    OutboxEntry.objects.update(last_error="The bus does not answer.")
    reject(3, 3, port="Spore", berth="7")
    Reconciliation.objects.create(accepted=4, discrepancies=1, examples=["Event 7 is missing."])
    settings.KAFKA_BOOTSTRAP_SERVERS = ["127.0.0.1:1"]  # only named: the page reads the lag from the database

    text = operator.get().text

    for said in [
        *["Open dead letters 3", "3 erp · port invalid_locode Add an alias from", "No consumer is reading"],
        *["Outbox backlog 3", "The bus does not answer.", "Lake backlog 1", "quiet never Silent", "Drifted"],
        *["1 discrepancy in 4 revisions", "Event 7 is missing.", "SGSIN 1,000"],
    ]:
        assert said in text
    monkeypatch.setattr(overview, "_MOST_EVENTS_CHARTED_AT_ONCE", 0)
    assert 'hx-get="/admin/charts/?period=month"' in operator.get(period="month").html
    assert "SGSIN 1,000" in operator.get("charts/").text
    assert 'hx-get="/admin/lead/"' in operator.get().html
    assert "Tonnes 1,000.0 In 1 deal" in operator.get("lead/").text


def test_drift_is_acknowledged_up_to_what_the_page_showed(api, operator):
    reject(3)
    reject(3, 3, berth="7")
    through = operator.get("sources/").input("through")
    reject(3, 6, berth="7", barge="B")

    page = operator.post("sources/acknowledge/", source="erp", through=through)

    assert ("berth appeared" in page.text, "barge appeared" in page.text) == (False, True)
    assert api.all("/audit")[0]["before"] == {"drift": [{"field": "berth", "change": "appeared"}]}


def test_a_trade_is_found_by_each_of_its_names_even_if_it_was_rejected(api, operator):
    api.push("a/1", tradeReference="D-1")
    event_id = api.push("a/1", tradeReference="D-1", quantityMt="900").data["eventId"]
    api.push("b", tradeReference="D-2", port="Spore")
    api.push("c", tradeReference="D-22", port="Spore", vesselImo="9321483")

    for text in ("a/1", " d-1 ", event_id.upper()):
        assert "Changed From To quantityMt 1000 900" in operator.get("trades/", q=text).text
    assert "desk · b Find another No record of this trade has been accepted" in operator.get("trades/", q="D-2").text
    found = operator.get("trades/", q="IMO 9074729").context["found"]
    assert [(each.record_id, each.state) for each in found] == [("b", "Rejected"), ("a/1", "Amended")]
    assert "No such trade" in operator.get("trades/", q="D-").text
    assert operator.get("trades/history/", source="desk", id="z").status == 404


@sqlite_only
@pytest.mark.parametrize(
    ("content", "form", "said"),
    [
        (b"%PDF", {}, "nothing of it was stored"),
        (b"", {}, "file is empty"),
        (b"a", {"timezone": "Mars"}, "not a time zone"),
        (b"a", {"source": "a b"}, "Source:"),
    ],
)
def test_an_upload_that_cannot_be_read_says_why(api, operator, content, form, said):
    page = operator.post("upload/", file=SimpleUploadedFile("a.csv", content), **{"source": "agent"} | form)
    assert said in page.text
    assert api.all("/dead-letters") == []


def test_a_repair_is_suggested_only_if_more_is_wrong_than_a_kafka_gap(operator):
    for discrepancies, is_suggested in [(1, False), (2, True)]:
        Reconciliation.objects.create(accepted=4, discrepancies=discrepancies, kafka_gaps=1, examples=[])
        text = operator.get().text
        assert ("--repair" in text, "bunkerflow gaps" in text) == (is_suggested, not is_suggested)

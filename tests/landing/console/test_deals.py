"""The pages of deals, over the sample month."""

import io
import re
from datetime import date

import pytest
from python_calamine import CalamineWorkbook

from bunkerflow.audit.sealing import sealer
from landing.deals.operating import spellings
from landing.deals.upkeep import following
from tests.landing.console.support import Console
from tests.support.site import ROOT

MONTH = ROOT / "samples/month"
FILES = {"sample-orders": "orders.csv", "sample-deliveries": "delivery-notes.csv", "sample-invoices": "invoices.xlsx"}
STRAY = "SIN-4484"
SCRIPT = '=1+1"><script>alert(1)</script>'

sqlite_only = pytest.mark.only_on("sqlite")


@pytest.fixture
def month(api, configure):
    configure((MONTH / "bunkerflow.toml").read_text("utf-8"))
    for source, name in FILES.items():
        assert api.post(f"/ingest/file?sourceSystem={source}&name={name}", (MONTH / name).read_bytes()).status == 200
    following.catch_up()


def deal_id(api, reference):
    return api.all("/deals", reference=reference)[0]["id"]


def open_codes(api):
    return sorted(each["code"] for each in api.all("/breaks", state="open"))


def ticked(page):
    """The work list's form as a browser sends it, with every break ticked."""
    chosen = re.findall(r'type="radio" name="([^"]+)" value="([^"]+)" checked', page.html)
    return {"break": re.findall(r'name="break" value="([^"]+)"', page.html), "reason": "Seen to", **dict(chosen)}


def sheets(console, query=""):
    book = CalamineWorkbook.from_filelike(io.BytesIO(console.client.get(f"/admin/deals/workbook/?{query}").getvalue()))
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


@sqlite_only
def test_a_deal_marks_what_differs_and_is_linked_with_its_trades(api, month, operator):
    priced = operator.get(f"deals/{deal_id(api, 'BF-26903')}/")
    assert re.findall("<mark>(.*?)</mark>", priced.html) == ["597.75", "605.25"]
    assert "The purchase is invoiced at 605.25 a tonne, and was agreed at 597.75." in priced.text
    assert priced.link("BF-26903\\|Buy")
    assert operator.get(priced.link("SKA-4421")).link("BF-26903") == f"deals/{deal_id(api, 'BF-26903')}/"

    sound = operator.get(f"deals/{deal_id(api, 'BF-26904')}/")
    assert ("<mark>" in sound.html, "near in date" in sound.text) == (False, True)
    assert "It is in no deal" in operator.get("trades/history/", source="sample-deliveries", id=STRAY).text
    assert operator.get("deals/unknown/").status == 404


def test_a_deal_shows_that_its_documents_are_sealed(api, month, operator):
    address = f"deals/{deal_id(api, 'BF-26903')}/"
    unsealed = operator.get(address).text.count("Not sealed yet")
    sealer.catch_up()
    assert operator.get(address).text.count("Download the proof") == unsealed == 5


def test_each_step_of_the_work_list_may_be_sent_twice_and_taken_back(api, month, operator):
    at_first = open_codes(api)
    assert at_first == ["no_order", "not_delivered", "price_differs", "quantity_differs"]

    link = ticked(operator.get("breaks/", code="no_order"))
    assert "1 break linked." in operator.post("breaks/work/", step="link", **link).text
    assert "0 breaks linked. Left alone" in operator.post("breaks/work/", step="link", **link).text
    assert open_codes(api) == ["price_differs", "quantity_differs"]

    accept = ticked(operator.get("breaks/"))
    assert "2 breaks accepted." in operator.post("breaks/work/", step="accept", **accept).text
    operator.post("breaks/work/", step="accept", **accept)
    assert open_codes(api) == []
    assert "Accepted by operator" in operator.get("breaks/", state="accepted").text

    [decision] = operator.get("breaks/decisions/").context["decisions"]
    for _ in range(2):
        operator.post("breaks/work/", step="reopen", **accept | {"reason": ""})
        operator.post(f"breaks/decisions/{decision.pk}/withdraw/")
    assert open_codes(api) == at_first
    actions = sorted(entry["action"] for entry in api.all("/audit", actor="operator"))
    assert actions == ["accept", "accept", "link", "reopen", "reopen", "withdraw"]


@sqlite_only
def test_a_step_that_cannot_be_done_for_every_break_is_done_for_none(api, month, operator):
    form = ticked(operator.get("breaks/"))
    for step, change in [("link", {}), ("unlink", {}), ("accept", {"reason": " "}), ("accept", {"break": []})]:
        assert "Nothing was changed." in operator.post("breaks/work/", step=step, **form | change).text
    assert (len(open_codes(api)), api.all("/audit", actor="operator")) == (4, [])


@sqlite_only
def test_a_break_whose_figures_changed_unseen_is_not_accepted(api, month, operator):
    form = ticked(operator.get("breaks/", code="quantity_differs"))
    shorter = (MONTH / FILES["sample-deliveries"]).read_bytes().replace(b"1107,00", b"900,00")
    api.post("/ingest/file?sourceSystem=sample-deliveries&name=again.csv", shorter)
    following.catch_up()

    assert "0 breaks accepted. Left alone" in operator.post("breaks/work/", step="accept", **form).text
    assert "quantity_differs" in open_codes(api)


@sqlite_only
def test_documents_are_unlinked_and_linked_by_hand(api, month, operator):
    short = f"deals/{deal_id(api, 'BF-26907')}/"
    operator.post("breaks/work/", step="unlink", **ticked(operator.get("breaks/", code="quantity_differs")))
    assert "No delivery note" in operator.get(short).text

    form = {"source": "Sample-Deliveries", "record_id": "SIN-4449", "reason": "It was right", "back": f"/admin/{short}"}
    assert "is no current trade" in operator.post(f"{short}link/", **form | {"record_id": "SIN-1"}).text
    page = operator.post(f"{short}link/", **form)
    assert "An operator" in page.text

    note = re.search(r'value="(\w+)" aria-label="SIN-4449 does not belong', page.html)[1]
    for said in ("SIN-4449 is unlinked.", "has already left"):
        assert said in operator.post(f"{short}unlink/", document=note, reason="No", back="//elsewhere.example/").text


def test_the_report_merges_spellings_and_its_rows_lead_to_their_deals(api, month, operator):
    report = operator.get("report/", by=["customer", "month"])
    assert len(report.context["lines"]) == 5
    merge = {name: report.input(name) for name in ("spelling", "name", "back")}
    assert merge["spelling"] == "Albatross Reefer Lines Ltd."
    operator.post("report/spellings/", **merge)

    merged = operator.post("report/spellings/", **merge)
    assert len(merged.context["lines"]) == 4
    for line in merged.context["lines"]:
        assert operator.get(line.link.removeprefix("/admin/")).context["standing"].total[1:] == line.row[1:]
    [alias] = merged.context["aliases"]
    assert len(operator.post(f"report/spellings/{alias.pk}/remove/", back=merge["back"]).context["lines"]) == 5


def test_the_workbook_has_the_period_and_says_what_it_leaves_out(api, month, operator):
    book = sheets(operator, "by=port&from=2026-09-04&to=2026-09-06")
    assert [row[1] for row in book["deals"][1:]] == [date(2026, 9, day) for day in (6, 5, 4)]
    assert {row[1] for row in book["breaks"][1:]} == {"no_order", "price_differs"}
    totals = dict(book["totals"])
    assert (totals["totalMt"], totals["unmatched"], totals["to"]) == (1070.76, 1, date(2026, 9, 6))


@sqlite_only
def test_no_workbook_is_made_while_matching_is_behind(api, operator, monkeypatch):
    api.push()
    monkeypatch.setattr(following, "settle", lambda: False)
    page = operator.get("deals/workbook/")
    assert ("would lack documents" in page.text, "These totals may lack" in page.text) == (True, True)


@sqlite_only
def test_a_viewer_sees_it_all_and_changes_nothing(api, month, operator):
    viewer, deal, form = (
        Console("viewer", "Viewer"),
        f"deals/{deal_id(api, 'BF-26903')}/",
        ticked(operator.get("breaks/")),
    )
    for path in (deal, "breaks/", "report/"):
        page = viewer.get(path)
        assert (page.status, re.findall(r'<button class="bf-button[^>]*>(?!Show)', page.html)) == (200, [])
    assert len(sheets(viewer)["deals"]) == 25

    refused = [viewer.post("breaks/work/", step=step, **form) for step in ("accept", "reopen", "link", "unlink")]
    others = [
        f"{deal}link/",
        f"{deal}unlink/",
        "breaks/decisions/1/withdraw/",
        "report/spellings/",
        "report/spellings/1/remove/",
    ]
    assert {page.status for page in [*refused, *map(viewer.post, others)]} == {403}


def test_a_senders_text_stays_text_and_a_bad_filter_is_named(api, operator):
    api.push(SCRIPT, tradeReference=SCRIPT, counterparty=SCRIPT)
    following.catch_up()
    for path in ("deals/", f"deals/{deal_id(api, SCRIPT)}/", "report/?by=supplier"):
        page = operator.get(path)
        assert ("<script>alert" in page.html, SCRIPT in page.text) == (False, True), path
    assert sheets(operator, "by=supplier")["summary"][1][0] == SCRIPT

    for path in ("deals/?from=soon", "deals/?stage=lost", "report/?by=colour", "report/?from=2026-09-02&to=2026-09-01"):
        page = operator.get(path)
        assert (page.status, "bf-error" in page.html) == (400, True), path
    for path in ("deals/?start=99999999999999999999", "breaks/?code=none&start=-1"):
        assert operator.get(path).status == 200
    assert operator.post("report/spellings/99999999999999999999/remove/").status == 200


@sqlite_only
def test_names_are_suggested_by_legal_form_accent_or_slip():
    names = ["Havørn Shipping A/S", "Havørn Shipping", "Société Pétrel", "Societe Petrel S.A.", "Skagen Marine Fuels"]
    names += ["Skagen Marine Fuel", "Skagen Marine Lubricants", "Ltd", "Inc"]
    assert set(spellings.suggest({name: 20 - place for place, name in enumerate(names)})) == {
        ("Havørn Shipping", "Havørn Shipping A/S"),
        ("Societe Petrel S.A.", "Société Pétrel"),
        ("Skagen Marine Fuel", "Skagen Marine Fuels"),
    }

"""The operator's morning and the controller's month-end, in Chromium, against a real server."""

from datetime import date

import pytest
from playwright.sync_api import expect, sync_playwright
from python_calamine import CalamineWorkbook

from tests.landing.console.test_deals import FILES, MONTH
from tests.support.programs import eventually, find
from tests.support.trades import submission, trade

pytestmark = pytest.mark.only_on("sqlite")

SCRIPT = '"><script>alert(1)</script><img src=x onerror=alert(2)>'


@pytest.fixture
def page(site):
    """Logged in. A dialog, a script's error, a failed request or one for another host fails the test."""
    chromium = find("chromium", "Chromium (apt install chromium)")
    # The demo declares the sources of samples/month.
    site.configure(f'[sources.feed.pull]\nurl = "{site.api.url}/mock-sources/trading-desk/trades?count=7"')
    site.serve("--api-only", "--demo", BUNKERFLOW_ADMIN_PASSWORD="a long password")
    surprises = []

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        expect.set_options(timeout=30_000)
        page = browser.new_page(base_url=site.api.url)
        page.set_default_timeout(30_000)
        page.on("request", lambda request: request.url.startswith(site.api.url) or surprises.append(request.url))
        page.on("response", lambda response: response.status < 400 or surprises.append(response.url))
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", surprises.append)
        page.goto("/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill("a long password")
        press(page, "Log in")
        yield page
    assert surprises == []


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def fits_a_phone(page):
    page.wait_for_load_state()
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")
    page.set_viewport_size({"width": 1280, "height": 720})


@pytest.mark.long
def test_the_morning(site, page):
    expect(page.get_by_text("No open dead letters")).to_be_visible()
    mend_four_hundred(site, page)
    a_script_stays_text(site, page)
    discard_and_reopen(site, page)
    upload_a_file(site, page)
    pull_now(site, page)


def mend_four_hundred(site, page):
    morning = [submission(f"E-{n}", "erp", tradeReference=f"D-{n}", port="Spore") for n in range(400)]
    assert site.api.post("/ingest/batch", morning).data["rejected"] == 400
    page.reload()
    fits_a_phone(page)

    follow(page, "Add an alias")
    expect(page.get_by_label("The source writes")).to_have_value("Spore")
    page.get_by_label("It stands for").fill("SGSIN")
    press(page, "Preview")
    expect(page.locator("#resolved")).to_contain_text("400 accepted")
    assert site.api.all("/events") == []
    page.get_by_label("For every source").check()
    expect(page.get_by_role("button", name="Try 10")).to_be_hidden()
    press(page, "Preview")
    expect(page.get_by_text("for every source.")).to_be_visible()
    fits_a_phone(page)
    page.get_by_role("button", name="Try 10").dblclick()
    expect(page.get_by_text("10 of 400 replayed")).to_be_visible()
    assert len(site.api.all("/events")) == 10
    press(page, "Run the other 390")
    expect(page.get_by_text("Finished")).to_be_visible()

    assert {event["payload"]["port"] for event in site.api.all("/events")} == {"SGSIN"}
    assert site.api.post("/ingest/batch", morning).data["duplicate"] == 400
    assert site.api.push("tomorrow", "erp", port="Spore").verdict == "Accepted"
    follow(page, "See the audit log")
    expect(page.get_by_text("401 audit entries")).to_be_visible()

    page.get_by_role("link", name="travel_explore Trades").click()
    page.get_by_label("Reference").fill("D-399")
    press(page, "Search")
    expect(page.locator("#revision-1 pre")).to_contain_text('"port": "Spore"')
    fits_a_phone(page)


def a_script_stays_text(site, page):
    site.api.push(SCRIPT, port=SCRIPT, counterparty=SCRIPT)
    follow(page, "Overview")
    follow(page, "Add an alias")
    expect(page.get_by_label("The source writes")).to_have_value(SCRIPT)
    follow(page, "Dead letters")
    follow(page, "<script>")
    expect(page.locator("pre mark")).to_contain_text("<script>alert(1)</script>")
    fits_a_phone(page)
    page.get_by_label("port", exact=True).fill("NLRTM")
    press(page, "Replay")
    expect(page.get_by_text(f"Accepted as revision 1 of desk:{SCRIPT}").first).to_be_visible()
    follow(page, "Follow this trade")
    expect(page.get_by_role("heading", name=f"Trade {SCRIPT}")).to_be_visible()
    follow(page, "Audit log")
    expect(page.locator("#result_list")).to_contain_text("<script>")


def discard_and_reopen(site, page):
    site.api.push("unwanted", product="Tar")
    follow(page, "Dead letters")
    follow(page, "unwanted")
    page.get_by_label("Reason").fill("By mistake")
    press(page, "Discard")
    press(page, "Reopen")
    expect(page.get_by_role("button", name="Replay")).to_be_visible()


def upload_a_file(site, page):
    rows = [trade(), trade().values(), trade(tradeReference="T-2", product="Tar").values()]
    content = "\n".join(map(",".join, rows)).encode()
    follow(page, "Upload a file")
    page.get_by_label("File", exact=True).set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_label("Source", exact=True).fill("agent")
    press(page, "Preview")
    expect(page.get_by_text("is not a known grade")).to_be_visible()
    assert site.api.all("/events", sourceSystem="agent") == []
    fits_a_phone(page)
    press(page, "Import as agent")
    expect(page.get_by_text("Imported a.csv")).to_be_visible()
    assert len(site.api.all("/events", sourceSystem="agent")) == 1
    uploaded = next(each["id"] for each in site.api.all("/imports") if each["kind"] == "file")
    assert [entry["action"] for entry in site.api.all("/audit", subject=f"import {uploaded}")] == [
        "import",
        "begin import",
    ]

    page.get_by_label("Source", exact=True).fill("agnet")
    press(page, "Preview")
    expect(page.get_by_text("the source agent already has")).to_be_visible()
    page.get_by_label("It is a new source").check()
    press(page, "Preview")
    expect(page.get_by_role("button", name="Import as agnet")).to_be_visible()


def pull_now(site, page):
    follow(page, "Sources")
    card = page.locator("#source-feed")
    card.get_by_role("button", name="Pull now").click()
    expect(card).to_contain_text("The last pull succeeded")
    eventually(lambda: len(site.api.all("/events", sourceSystem="feed")) == 7)
    card.get_by_role("link", name="Runs").click()
    expect(page.locator("#result_list")).to_contain_text("admin")
    assert site.api.all("/audit", subject="source feed")[0]["action"] == "pull"


def test_the_month_end(site, page):
    for source, name in FILES.items():
        follow(page, "Upload a file")
        page.get_by_label("File", exact=True).set_input_files(MONTH / name)
        page.get_by_label("Source", exact=True).fill(source)
        press(page, "Preview")
        press(page, f"Import as {source}")
        expect(page.get_by_text(f"Imported {name}")).to_be_visible()
    site.start("match_deals", BUNKERFLOW_DEMO_URL=site.api.url)
    eventually(lambda: site.api.get("/deals/summary").data["pending"] == 0)
    follow(page, "Overview")
    expect(page.locator("#unmatched strong")).to_have_text("1")
    fits_a_phone(page)

    follow(page, "Work through all 4")
    page.get_by_label("No order: SIN-4484").check()
    page.get_by_label("Reason").fill("The barge wrote the wrong ship")
    fits_a_phone(page)
    page.get_by_role("button", name="Link", exact=True).dblclick()
    expect(page.get_by_text("1 break linked.")).to_be_visible()
    follow(page, "BF-26903")
    expect(page.locator("mark")).to_have_text(["597.75", "605.25"])
    fits_a_phone(page)
    page.go_back()
    page.get_by_label("Tick all 2").check()
    page.get_by_label("Reason").fill("Agreed with the suppliers")
    press(page, "Accept")

    follow(page, "Go on to the report")
    follow(page, "Sep 2026")
    page.get_by_label("Grade").uncheck()
    page.get_by_label("Customer").check()
    press(page, "Show")
    press(page, "Merge")
    expect(page.locator("#results tbody tr")).to_have_count(4)
    fits_a_phone(page)
    with page.expect_download() as download:
        follow(page, "Download the workbook")

    with download.value.path().open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    rows = book.get_sheet_by_name("summary").to_python()[1:]
    totals = [round(sum(column), 2) for column in list(zip(*rows, strict=True))[2:]]
    assert (len(rows), totals) == (4, [24, *month_by_hand()])
    assert {row[1] for row in book.get_sheet_by_name("deals").to_python()[1:]} == {
        date(2026, 9, n) for n in range(4, 28)
    }


def month_by_hand():
    """Tonnes, value and margin, added up straight from the files."""
    notes = (MONTH / FILES["sample-deliveries"]).read_text("utf-8").splitlines()[1:]
    lines = CalamineWorkbook.from_path(MONTH / FILES["sample-invoices"]).get_sheet_by_index(0).to_python()
    sold, bought = (sum(line[-1] for line in lines if line[3] == side) for side in ("Sale", "Purchase"))
    tonnes = sum(float(note.split(";")[5].replace(",", ".")) for note in notes)
    return [round(figure, 2) for figure in (tonnes, sold, sold - bought)]

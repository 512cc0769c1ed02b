"""The operator's morning, in Chromium, against a real server."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import eventually, find
from tests.support.trades import submission, trade

pytestmark = pytest.mark.only_on("sqlite")

SCRIPT = '"><script>alert(1)</script><img src=x onerror=alert(2)>'


@pytest.fixture
def page(site):
    """Logged in. A dialog, a script's error, a failed request or one for another host fails the test."""
    chromium = find("chromium", "Chromium (apt install chromium)")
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

    follow(page, "Follow a trade")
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
    assert [entry["action"] for entry in site.api.all("/audit", subject="source agent")] == ["import", "upload"]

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

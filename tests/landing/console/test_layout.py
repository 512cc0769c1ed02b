"""Every page fits a laptop and a phone, with the longest names that may be stored.

It follows every link, and opens every route that takes no argument, so a new page needs no entry here.
"""

import os
import re
from urllib.parse import urlsplit

import pytest
from django.urls import URLResolver, get_resolver, resolve

from tests.landing.console.test_browser import page, press  # noqa: F401
from tests.landing.console.test_deals import FILES, MONTH
from tests.support.programs import eventually
from tests.support.trades import trade

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.long, pytest.mark.timeout(900)]

SOURCE, WORD = "w" * 64, "W" * 200
PHRASE = ("Skagens Møllers Bunkerolie & Skibsproviantering " * 5)[:200].strip()
# What runs past the window, is cut off by its box, or, on a laptop, has to be scrolled sideways.
OVERFLOWS = """(isPhone) => [document.documentElement, ...document.querySelectorAll("#main, #main *")].filter((box) => {
  const style = getComputedStyle(box), isPage = box === document.documentElement;
  if (box.scrollWidth <= box.clientWidth + 1 || box.clientWidth <= 1 || !box.checkVisibility()) return false;
  if (box.matches("input, select, textarea") || style.textOverflow === "ellipsis") return false;
  if (["auto", "scroll"].includes(style.overflowX) && !isPage) return !isPhone && !box.querySelector(".bf-comparison");
  return isPage || style.overflowX !== "visible";
}).map((box) => `${box.tagName}#${box.id}.${box.classList[0]} is ${box.scrollWidth} px in ${box.clientWidth}`)"""


def fill(site, page):  # noqa: F811
    """Returns the pages with long names that their addresses do not give away."""
    api, long = site.api, {"tradeReference": WORD, "counterparty": WORD}
    for source, name in FILES.items():
        api.post(f"/ingest/file?sourceSystem={source}", (MONTH / name).read_bytes())
    content = "\n".join(map(",".join, [trade(), trade(counterparty=PHRASE).values()]))
    api.post(f"/ingest/file?sourceSystem={SOURCE}&name={WORD}", content.encode())
    for tonnes in ("19999.999", "19998.999", "19999.999"):
        api.push(WORD, SOURCE, **long, quantityMt=tonnes, priceUsdPerMt="4999.9999", tradedAtUtc="2026-10-01")
    api.push(PHRASE, SOURCE, **long, tradedAtUtc="2026-10-01")
    api.push(PHRASE[1:], SOURCE, **long, port=WORD, product=PHRASE, **{WORD: "1"})
    api.post("/aliases", {"field": "port", "spelling": WORD, "value": "SGSIN", "sourceSystem": SOURCE})
    api.post("/counterparty-aliases", {"spelling": PHRASE, "name": WORD})
    api.request("PUT", f"/api/v1/resources/{WORD[:64]}", {"name": WORD, "available": 5000})
    order = api.post("/api/v1/workflows", {"correlationId": WORD, "payload": long}).data["id"]
    api.post(f"/api/v1/workflows/{order}/reserve", {"resourceId": WORD[:64], "quantity": 850.5})
    api.post(f"/api/v1/workflows/{order}/dispatch", {"destinationAddress": WORD, "mode": "AlwaysFail500"})
    site.run("keys", "create", SOURCE, "--scope", "ingest,read,operate,orders", "--source", SOURCE)
    site.run("createsuperuser", "--noinput", "--username", WORD[:150], "--email", "a@b.example")
    site.start("match_deals", BUNKERFLOW_DEMO_URL=api.url)
    eventually(lambda: api.get("/deals/summary").data["pending"] == 0)
    page.goto("/admin/sources/")
    page.locator("#source-feed").get_by_role("button", name="Pull now").click()
    letters = [f"messaging/deadletter/{each['id']}/change/" for each in api.all("/dead-letters")]
    deal = api.get("/deals", reference=WORD).data["items"][0]["id"]
    return {f"/admin/{path}" for path in [*letters, f"deals/{deal}/", "report/?by=customer&by=supplier&by=month"]}


def plain_routes(patterns, prefix="/"):
    for each in patterns:
        path = f"{prefix}{each.pattern}"
        if isinstance(each, URLResolver):
            yield from plain_routes(each.url_patterns, path)
        elif re.fullmatch(r"/admin/[\w/-]*", path):
            yield path


def kind(address):
    """Pages of one route are taken to look alike, unless one's address has a long name in it."""
    return resolve(urlsplit(address).path).route, "wwww" in address.lower()


def overflows(page):  # noqa: F811
    found = []
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("document.fonts.ready.then(() => new Promise(requestAnimationFrame))")
        found += [f"{page.url[:90]} at {width}: {each}" for each in page.evaluate(OVERFLOWS, width < 640)]
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            name = re.sub(r"\W+", "-", page.url.partition("/admin/")[2] + page.title())[:70]
            page.screenshot(path=f"{folder}/{width}-{name}.png", full_page=True)
    return found


def test_no_page_is_wider_than_its_window(site, page):  # noqa: F811
    longest = fill(site, page)
    waiting, seen, found, pages = ["/admin/", *longest], set(), [], 0
    unlinked = list(plain_routes(get_resolver().url_patterns))

    while waiting or unlinked:
        address = (waiting or unlinked).pop(0)
        if kind(address) in seen and address not in longest:
            continue
        seen.add(kind(address))
        longest.discard(address)
        reply = page.request.get(address, max_redirects=0)
        assert reply.status < 500, address
        if reply.status != 200 or "<html" not in str(reply.body()[:2000]):  # a form's target, a file or a page's part
            continue
        page.goto(address)
        page.evaluate("document.querySelectorAll('#main details').forEach((each) => (each.open = true))")
        pages, found = pages + 1, found + overflows(page)
        links = page.evaluate("[...document.links].map((link) => link.pathname + link.search)")
        waiting += [link for link in links if link.startswith("/admin/")]

    page.goto("/admin/web/apikey/")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option("revoke")
    press(page, "Run")
    page.get_by_role("button", name="Revoke 1 API key").wait_for()
    found += overflows(page)

    assert not found, "\n".join(found)
    assert pages > 35

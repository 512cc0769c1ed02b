"""Drives the demo in Chromium from an empty home, and writes recordings/demo.mp4 and everything in docs/images.

It fails, and replaces nothing, if a step does not show what it should. Run it as `python -m scripts.record_demo`.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, expect, sync_playwright

from scripts.camera import SCREEN, Camera

_ROOT = Path(__file__).parents[1]
_OWN_VARIABLES = ("BUNKERFLOW_", "DATABASE_URL", "SERVICEBUS_", "KAFKA_", "REDIS_URL", "OTEL_")
_PASSWORD = secrets.token_urlsafe()
_PATIENCE_SECONDS = 30
_MOST_BYTES = 5_000_000
_MONTH = {"orders.csv": "sample-orders", "delivery-notes.csv": "sample-deliveries", "invoices.xlsx": "sample-invoices"}


class Tour:
    """An operator's hands and eyes: each step is filmed, and waits for what it expects."""

    def __init__(self, page: Page, camera: Camera) -> None:
        self.page, self.camera = page, camera

    def say(self, caption: str) -> None:
        print(caption, flush=True)
        self.camera.caption = caption

    def click(self, target: Locator) -> None:
        self.camera.point_at(target)
        target.click()

    def press(self, name: str) -> None:
        self.click(self.page.get_by_role("button", name=name, exact=True))

    def follow(self, name: str) -> None:
        self.click(self.page.get_by_role("link", name=name).first)

    def fill(self, label: str, text: str) -> None:
        self.page.get_by_label(label, exact=True).fill(text)

    def see(self, selector: str, *texts: str, is_highlight: bool = False) -> None:
        part = self.page.locator(selector).first
        for text in texts:
            expect(part).to_contain_text(text, use_inner_text=True)
        part.evaluate("it => it.scrollIntoView({block: 'nearest'})")
        self.camera.hold(3 if is_highlight else 2, is_highlight=is_highlight)

    def call(self, path: str, body: Any = None, *, status: int = 200) -> Any:
        """Does what another system would, and gives the reply's data."""
        reply = self.page.request.get(path) if body is None else self.page.request.post(path, data=body)
        _require(reply.status == status, f"{path} to answer {status}, not {reply.status}: {reply.text()}")
        return reply.json().get("data")

    def preview(self, sample: str, source: str) -> None:
        self.follow("Upload a file")
        self.page.get_by_label("File", exact=True).set_input_files(_ROOT / "samples" / sample)
        self.fill("Source", source)
        self.press("Preview")

    def wait_for_matching(self) -> None:
        _wait_until(lambda: self.call("/deals/summary")["pending"] == 0, "matching to catch up")


def push(tour: Tour) -> None:
    page = tour.page
    tour.say("A desk pushes a trade. The reply comes once it is committed.")
    page.goto("/docs")
    route = page.locator(".opblock-post", has=page.locator('[data-path="/ingest"]'))
    tour.click(route.locator(".opblock-summary-control"))
    tour.press("Try it out")
    route.locator("textarea").fill(json.dumps(_submission("desk", 0, "DKFRC"), indent=2))
    tour.press("Execute")
    tour.see(".live-responses-table .highlight-code", '"Accepted"', is_highlight=True)
    tour.say("Sent again, it is known as a duplicate.")
    tour.press("Execute")
    tour.see(".live-responses-table .highlight-code", '"Duplicate"')

    tour.say("The console follows it from its raw input to the lake.")
    page.goto("/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(_PASSWORD)
    page.get_by_role("button", name="Log in").click()
    tour.follow("travel_explore Trades")
    page.get_by_label("Reference").fill("D-800000")
    tour.press("Search")
    tour.see("#revision-1", "DKFRC", "Skagen Marine Fuels")


def map_columns(tour: Tour) -> None:
    tour.say("A supplier's file has Danish columns. Say once which is which.")
    tour.preview("inputs/supplier.csv", "skagen")
    mapping = tour.page.locator("#mapping")
    expect(mapping.locator("[name=map-quantityMt] option:checked")).to_contain_text("Mængde")
    tour.fill("Fixed value for Counterparty", "Skagen Marine Fuels")
    mapping.get_by_label("Time zone").fill("Europe/Copenhagen")
    mapping.get_by_label("Time zone").blur()
    tour.camera.picture("mapping.png", mapping, height=2000)
    tour.see("#mapping .bf-mapping", "Suggested", is_highlight=True)
    tour.say("The preview says what would happen, and checks the sheet's own total.")
    tour.press("Try these columns")
    tour.see("#outcome", "The sheet's own total agrees", "1,311,116.62")


def import_a_month(tour: Tour) -> None:
    tour.say("September's orders, delivery notes and invoices come as three files.")
    for name, source in _MONTH.items():
        tour.preview(f"month/{name}", source)
        tour.press(f"Import as {source}")
        tour.see("#outcome", f"Imported {name}")


def mend(tour: Tour) -> None:
    tour.say("The ERP has begun to write Spore for Singapore. Its 400 trades wait, grouped by cause.")
    counts = tour.call("/ingest/batch", [_submission("erp", number, "Spore") for number in range(1, 401)])
    _require(counts["rejected"] == 400, "400 rejected trades")
    tour.wait_for_matching()
    tour.follow("Overview")
    tour.see("#groups .bf-group", "400", "invalid_locode", is_highlight=True)
    tour.camera.picture("overview.png", height=1110)

    tour.say("One alias mends them all. The preview changes nothing.")
    tour.follow("Add an alias")
    tour.fill("It stands for", "SGSIN")
    tour.press("Preview")
    tour.see("#preview", "400 accepted", "Nothing has been changed yet", is_highlight=True)
    tour.camera.picture("preview.png", tour.page.locator("#preview"), height=2000)
    tour.say("Try ten, and then run the rest.")
    tour.press("Try 10")
    tour.see(".bf-card", "10 of 400 replayed")
    tour.press("Run the other 390")
    tour.see(".bf-card", "Finished", "400 accepted")


def work_on_breaks(tour: Tour) -> None:
    tour.say("Orders, delivery note and invoices make one deal, so each tonne counts once.")
    tour.wait_for_matching()
    tour.follow("handshake Deals")
    tour.click(tour.page.get_by_text("Find deals by"))
    tour.fill("Reference", "BF-26901")
    tour.press("Find")
    tour.follow("BF-26901")
    tour.see("#content", "RTM-4407", "507.5", is_highlight=True)
    expect(tour.page.locator("mark")).to_have_count(0)

    tour.say("Where they disagree, there is a break: this supplier billed 7.50 a tonne too much.")
    tour.follow("rule Breaks")
    tour.follow("BF-26903")
    expect(tour.page.locator("mark")).to_have_text(["597.75", "605.25"])
    tour.see("#content", "BF-26903", is_highlight=True)
    tour.camera.picture("deal.png")

    tour.say("A delivery note names the wrong ship. Link it to the deal that is offered.")
    tour.follow("rule Breaks")
    tour.page.get_by_label("No order: SIN-4484").check()
    tour.fill("Reason", "The barge wrote the wrong ship")
    tour.press("Link")
    tour.see("body", "1 break linked.")


def order(tour: Tour) -> None:
    tour.say("An order has reserved its fuel, but the carrier is down. Send it again.")
    path = "/api/v1/workflows/" + tour.call("/api/v1/workflows", {"correlationId": "order-1", "payload": {}})["id"]
    tour.call(f"{path}/reserve", {"resourceId": "SGSIN-VLSFO", "quantity": 850.5})
    tour.call(f"{path}/dispatch", {"destinationAddress": "Eastern Anchorage", "mode": "AlwaysFail500"}, status=502)
    tour.follow("Overview")
    tour.follow("Open the order")
    tour.see("#next-steps", "No barge is booked", "850.5", is_highlight=True)
    tour.press("Send again")
    tour.see("body", "The carrier booked it as")
    tour.say("Once it is delivered, its tonnes leave the stock.")
    tour.call(f"{path}/complete", {})
    tour.follow("oil_barrel Stock")
    tour.see("#result_list tr:has-text('SGSIN-VLSFO')", "49,149.5", "850.5")


def close(tour: Tour) -> None:
    tour.say("Before a month is closed, the console lists what is still open.")
    tour.wait_for_matching()
    tour.follow("lock Closes")
    tour.fill("Month", "2026-09")
    tour.press("Show")
    tour.see("#month", "2026-09 is open")
    tour.page.get_by_label(re.compile(r"Close with the \d+ open items")).check()
    tour.press("Close 2026-09")
    tour.say("September's figures are fixed for good, in a signed pack that an auditor checks offline.")
    tour.see("#month", "2026-09 is closed", "Adjustments since 0 0.000", is_highlight=True)
    with tour.page.expect_download() as download:
        tour.follow("Download the pack")
    _require("seal.json" in zipfile.ZipFile(download.value.path()).namelist(), "a sealed pack")


def _submission(source: str, number: int, port: str) -> dict[str, Any]:
    """Makes a trade of today, which leaves September's figures alone and is not yet overdue."""
    hull = str(907472 + 37 * number)
    check_digit = sum(int(digit) * weight for digit, weight in zip(hull, range(7, 1, -1), strict=True)) % 10
    fields = {
        "tradeReference": f"D-{800000 + number}",
        "vesselImo": f"{hull}{check_digit}",
        "port": port,
        "product": "VLSFO",
        "quantityMt": 850.5 - number * 53 % 700,
        "priceUsdPerMt": 612.25 + number % 9,
        "counterparty": "Skagen Marine Fuels",
        "tradedAtUtc": f"{datetime.now(UTC):%Y-%m-%d}T00:00:00Z",
    }
    return {"sourceSystem": source, "sourceRecordId": fields["tradeReference"], "fields": fields}


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise AssertionError(f"Expected {what}")


def _wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        _require(time.monotonic() < deadline, f"{what} within {_PATIENCE_SECONDS} seconds")
        time.sleep(0.2)


@contextmanager
def _demo(home: Path) -> Iterator[str]:
    """Runs `serve --demo` in an empty home, whatever this shell has configured, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening() -> bool:
        _require(server.poll() is None, "the demo to start")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    home.mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_VARIABLES)}
    env |= {"BUNKERFLOW_ADMIN_PASSWORD": _PASSWORD, "BUNKERFLOW_LOG_LEVEL": "error"}
    command = [sys.executable, str(_ROOT / "manage.py"), "serve", "--demo", "--port", str(port)]
    with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            _wait_until(is_listening, "the demo to listen")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def main() -> None:
    chromium = shutil.which("chromium")
    if not chromium or not shutil.which("ffmpeg"):
        sys.exit("Recording needs Chromium and ffmpeg: apt install chromium ffmpeg")
    recordings = _ROOT / "recordings"
    recordings.mkdir(exist_ok=True)
    expect.set_options(timeout=_PATIENCE_SECONDS * 1000)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (
            _demo(folder / "home") as url,
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=chromium) as browser,
        ):
            page = browser.new_page(base_url=url, viewport=SCREEN, locale="en-GB", color_scheme="light")
            page.set_default_timeout(_PATIENCE_SECONDS * 1000)
            camera, errors = Camera(page, folder), list[object]()
            page.on("pageerror", lambda error: errors.append(error))
            try:
                for scene in (push, map_columns, import_a_month, mend, work_on_breaks, order, close):
                    scene(Tour(page, camera))
                    _require(not errors, f"no error in a page's script: {errors}")
            except Exception as error:
                page.screenshot(path=recordings / "failure.png", full_page=True)
                error.add_note("The page is in recordings/failure.png.")
                raise
        camera.write_video("demo.mp4")
        camera.write_gif("demo.gif")
        size = sum(image.stat().st_size for image in (folder / "images").iterdir())
        _require(size < _MOST_BYTES, f"under {_MOST_BYTES:,} bytes of images, not {size:,}")
        shutil.copytree(folder / "images", _ROOT / "docs" / "images", dirs_exist_ok=True)
        shutil.copy(folder / "demo.mp4", recordings)
    print(f"Wrote recordings/demo.mp4, and {size:,} bytes to docs/images.")


if __name__ == "__main__":
    main()

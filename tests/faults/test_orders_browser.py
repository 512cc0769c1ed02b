"""A dispatcher's day, in Chromium, against a real server and a carrier that refuses."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.orders import STOCK, Orders, scripted_carrier
from tests.support.programs import find, free_port

pytestmark = pytest.mark.only_on("sqlite")


def carrier(method, path, headers, body):
    return (422, {"error": "The berth <b>7</b> is closed."}) if b"Berth 7" in body else (200, {"trackingNumber": "B-1"})


@pytest.mark.long
def test_a_dispatcher_receives_transfers_sends_again_and_cancels(site):
    chromium, orders = find("chromium", "Chromium (apt install chromium)"), Orders(site.api)
    site.configure(f'[region]\nname = "sg"\npeers.nl.url = "http://127.0.0.1:{free_port()}"')
    with (
        scripted_carrier(carrier) as url,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        site.serve("--api-only", BUNKERFLOW_CARRIER_URL=url, BUNKERFLOW_ADMIN_PASSWORD="a long password")
        orders.put_stock(1000)
        mended, given_up = orders.reserved(500), orders.reserved(100)
        assert {orders.dispatch(id, to="Berth 7").status for id in (mended, given_up)} == {502}
        page = browser.new_page(base_url=site.api.url)

        def press(name, then):
            page.get_by_role("button", name=name).click()
            expect(page.get_by_text(then).first).to_be_visible(timeout=30_000)

        page.goto(f"/admin/orders/resource/{STOCK}/change/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill("a long password")
        press("Log in", "nl could not be reached")
        page.get_by_label("Tonnes received").fill("250.5")
        press("Receive", "Received 250.5 t.")
        page.get_by_label("Tonnes to give").fill("50")
        press("Transfer", "Gave 50 t to nl.")

        page.goto(f"/admin/orders/workflow/{mended}/change/")
        expect(page.locator("#next-steps")).to_contain_text("The berth <b>7</b> is closed.")
        page.get_by_label("Address").fill("Eastern Anchorage")
        press("Send again", "The carrier booked it as B-1.")

        page.goto("/admin/")
        page.get_by_role("link", name="Open the order").click()
        press("Cancel the order", "holds no fuel")
    assert (orders.get(given_up)["status"], orders.stock()) == ("Failed", (700.5, 500, 0))

"""The simulated systems and the sample files tell the stories that the manual says."""

import json
import tomllib
from hashlib import sha256

import pytest

from landing.deals.upkeep import following
from sources import odata, stems
from tests.support.letters import deliver, letters, replay
from tests.support.site import ROOT

pytestmark = pytest.mark.only_on("sqlite")

FEEDS = {
    "trading-desk": "trading-desk/trades?count=25",
    "erp": "erp/trades?count=20",
    "desk-sales": "trading-desk/sales",
    "port-feed": "port/delivery-notes",
    "erp-invoices": "erp/invoices",
}


@pytest.fixture(autouse=True)
def demo(settings):
    settings.BUNKERFLOW_DEMO_URL = "http://127.0.0.1:1"  # only named: the feeds are read in this process


def codes(api):
    following.catch_up()
    return sorted(each["code"] for each in api.all("/breaks", state="open"))


def test_the_feeds_tell_of_the_same_stems(api):

    for source, path in FEEDS.items():
        deliver(*json.loads(api.get(f"/mock-sources/{path}").content), source=source)
    for change in odata._changes():
        deliver(change, source="erp-odata")

    hitches = ["invoice_quantity_differs", "no_order", "not_delivered", "not_delivered", "not_invoiced"]
    hitches += ["price_differs", "quantity_differs", "sulphur_too_high"]
    assert codes(api) == sorted([*hitches, "invoice_without_order", "invoice_without_order"])
    assert len(api.all("/deals")) == len(stems.all_stems())

    for letter in letters(api):
        [sale] = api.all("/deals", reference=f"D-0-{letter['sourceRecordId'].removeprefix('ERP-0-'):0>6}")
        replay(api, letter, patch={"vesselImo": sale["vesselImo"]})
    assert codes(api) == hitches
    assert all(deal["marginUsd"] is not None for deal in api.all("/deals"))


@pytest.mark.parametrize(("source", "released"), [("trading-desk", "46082c68a3857abd"), ("erp", "30cbe3ce1b794e45")])
def test_the_purchases_are_those_that_a_home_of_release_0_1_0_has(api, source, released):
    assert sha256(api.get(f"/mock-sources/{FEEDS[source]}").content).hexdigest()[:16] == released


def test_the_demo_declares_the_samples_as_their_own_configuration_does():
    demo, month = (
        tomllib.loads((ROOT / path).read_text("utf-8"))
        for path in ("sources/demo.toml", "samples/month/bunkerflow.toml")
    )
    assert {name: demo["sources"][name] for name in month["sources"]} == month["sources"]

from django.urls import reverse

from bunkerflow.audit.sealing import sealer
from landing.console.pages import links
from tests.bunkerflow.audit.support import push
from tests.landing.console.support import Console


def test_a_trades_page_shows_that_it_is_sealed_and_offers_the_proof(api):
    [event], browser = push(api, 1), Console("viewer", "Viewer").client
    proof = reverse("console:proof", args=[event])
    assert "Not sealed yet" in browser.get(links.trade("desk", "1")).text
    assert browser.get(proof).status_code == 404
    sealer.catch_up()
    page = browser.get(links.trade("desk", "1")).text
    assert ("Sealed as leaf 0" in page, proof in page) == (True, True)
    assert browser.get(proof).json() == api.get("/audit/proof", eventId=event).data
    browser.logout()
    assert browser.get(proof).status_code == 302

"""The pages bear the nulls of a delivery note and of a fee."""

from bunkerflow.messaging.models import DeadLetter
from landing.console.pages import links

LACKING = dict.fromkeys(["priceUsdPerMt", "counterparty", "tradeReference"])
FEE = dict.fromkeys(["vesselImo", "port", "product", "quantityMt", "priceUsdPerMt"]) | {"amount": 1500, "side": "buy"}


def test_documents_are_shown_and_mended_with_their_own_fields(api, operator, configure):
    configure('[sources.barge]\ndocument = "delivery"\n[sources.erp]\ndocument = "invoice"')
    api.push("1", "barge", **LACKING, bdn="10451")
    api.push("1", "erp", **FEE)
    api.push("2", "erp", side="both")
    pages = {
        links.trade("barge", "1"): "10451",
        links.trade("erp", "1"): "1,500.00 USD",
        links.letter(DeadLetter.objects.get().pk): 'name="invoiceType"',
    }
    for url, expected in pages.items():
        text = operator.client.get(url).content.decode()
        assert expected in text
        assert "None" not in text

"""The Closes page."""

import pytest

from tests.landing.closes.conftest import books, desk
from tests.landing.closes.support import stem
from tests.landing.console.support import Console
from tests.landing.deals.desk import OTHER_SHIP, note

__all__ = ["books", "desk"]
pytestmark = pytest.mark.only_on("sqlite")


def test_an_operator_sees_what_blocks_a_month_closes_it_and_follows_the_adjustments(books, operator):
    books.desk.tell(*stem("<b>A"), note("<i>", tradeReference=None, vesselImo=OTHER_SHIP))
    page = operator.get("closes/")
    assert "2026-08 is open" in page.text
    assert ("Unmatched document no_order 2026-08-08 barge:<i>" in page.text, "barge:<i>" in page.html) == (True, False)
    assert "2026-08 is not closed" in operator.post("closes/close/", month="2026-08").text

    sent = [operator.post("closes/close/", month="2026-08", with_open_items="on").text for _ in range(2)]
    assert ("2026-08 is closed: 1 deal" in sent[0], "closed already" in sent[1]) == (True, True)
    assert [each["closedBy"] for each in books.api.all("/closes")] == ["operator"]
    (books.folder / "pack.zip").write_bytes(operator.client.get("/admin/closes/2026-08/pack/").getvalue())
    assert books.verify(books.folder / "pack.zip")[0] == 0

    books.desk.tell(*stem("<b>A", tonnes=490))
    page = operator.get("closes/", month="2026-08")
    assert ("<b>A 2026-08-08 A document was amended -10.000 -6,120.00" in page.text, "<b>A" in page.html) == (
        True,
        False,
    )
    assert "2026-09 is open" in operator.get("closes/").text


def test_only_an_operator_closes_and_only_a_month(api, operator):
    viewer = Console("viewer", "Viewer")

    assert [each.get("closes/").status for each in (viewer, Console("nobody"))] == [200, 403]
    assert viewer.post("closes/close/", month="2026-08").status == 403
    assert "written as 2026-08" in operator.post("closes/close/", month="August").text
    assert "is not closed" in operator.get("closes/2026-08/pack/").text
    assert api.all("/closes") == []

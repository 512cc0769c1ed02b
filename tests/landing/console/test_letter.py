"""The page of one dead letter."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.landing.console.support import address, open_letter
from tests.support.letters import current, deliver, letters
from tests.support.trades import trade

sqlite_only = pytest.mark.only_on("sqlite")


def marks(page):
    return re.findall(r"<mark>(.*?)</mark>", page.html)


@sqlite_only
def test_only_the_bad_values_are_marked_in_the_raw_input(api, operator, configure):
    configure('[sources.erp]\nfields = { vesselImo = "$.ship.imo" }')
    deliver(trade(tradeReference="Spøre 12", port=None, vesselImo=None) | {"ship": {"imo": 12}, "Port Code": "Spøre"})

    page = operator.get(address(open_letter(api)))

    assert marks(page) == ["12", r"Sp\u00f8re"]
    assert "imo&quot;: <mark>12" in page.html
    assert "sent as Port Code" in page.text


def test_a_preview_changes_nothing_and_a_replay_sends_only_what_was_edited(api, operator):
    deliver(json.dumps(trade(port="Spore", quantityMt=None))[:-1].encode() + b', "qty": 12.500}')
    letter = open_letter(api)
    page = operator.get(address(letter))
    form = {name: page.input(name) for name in trade()}

    assert "would end as Accepted" in operator.submit(letter, "preview", **form | {"port": "SGSIN"}).text
    failed = operator.submit(letter, **form | {"port": "Sporre"})
    assert ("It still fails" in failed.text, failed.input("port"), current(api)) == (True, "Sporre", {})

    assert "Accepted as revision 1" in operator.submit(letter, **form | {"port": "SGSIN"}).text
    assert current(api) == {"T-1": 12.5}
    assert api.all("/audit", actor="operator")[0]["after"]["patch"] == {"port": "SGSIN"}
    assert "Someone else closed this letter first" in operator.submit(letter, **form).text


def test_a_conflict_shows_its_difference_and_is_applied_only_if_it_was_seen(api, operator, configure):
    configure('[sources.erp]\non_change = "hold"')
    deliver(trade())
    deliver(trade(quantityMt="1200", port="Spore"))
    as_first_seen = open_letter(api)

    page = operator.submit(as_first_seen, port="SGSIN")
    assert re.findall(r"<del>(.*?)</del></td><td><ins>(.*?)<", page.html) == [("1000", "1200"), ("600000", "720000")]
    operator.submit(as_first_seen, port="SGSIN")
    assert current(api) == {"T-1": 1000}

    assert "Applied as revision 2" in operator.submit(open_letter(api)).text
    assert current(api) == {"T-1": 1200}


@sqlite_only
def test_a_second_line_gets_an_id_of_its_own(api, operator):
    deliver(trade(), trade(quantityMt="50"))

    assert "It still fails" in operator.submit(open_letter(api)).text
    operator.submit(open_letter(api), sourceRecordId="T-1/2")

    assert current(api) == {"T-1": 1000, "T-1/2": 50}


@sqlite_only
def test_a_spoilt_cell_lands_only_once_it_is_set(api, operator):
    rows = [trade(), trade(counterparty="#REF!").values()]
    file = SimpleUploadedFile("deals.csv", "\n".join(map(",".join, rows)).encode())
    operator.post("upload/", file=file, source="agent", step="import")
    letter = open_letter(api)

    untouched = api.get(f"/dead-letters/{letter['id']}").data["raw"]
    assert "It still fails" in operator.submit(letter, json=untouched).text
    assert api.post("/dead-letters/replay", {"patch": {"port": "NLRTM"}}).data["resolved"] == 0
    assert api.post("/dead-letters/replay", {"patch": {"supplier": "Monjasa"}}).data["resolved"] == 1
    assert current(api, "counterparty") == {"T-1": "Monjasa"}


@sqlite_only
def test_discarding_needs_a_reason(api, operator):
    api.push(port="Spore")
    letter = open_letter(api)

    assert "Give a reason" in operator.submit(letter, "discard", reason=" ").text
    assert "by operator. A test deal" in operator.submit(letter, "discard", reason="A test deal").text
    assert letters(api)[0]["state"] == "discarded"


def test_any_input_can_be_shown_on_every_page(api, operator):
    odd = ["\0", "\ud800", "x" * 100_000, {"a": [1]}, "{{ 7 }}%s{0}"]
    deliver(b"\xff\0<b>", b"", b"[" * 300_000, json.dumps(trade(note="x" * 300_000)).encode())
    deliver(*(trade(tradeReference=f"../?{n}#", port=value, vesselImo="1") for n, value in enumerate(odd)))

    for letter in letters(api):
        assert operator.get(address(letter)).status == 200
        assert operator.submit(letter, json="{").status == 200
    previewed = operator.post("mend/?field=port", fix="set", target="port", new_value="SGSIN", replaces_several="on")
    assert "Still failing 5" in operator.run(previewed).text
    assert "../?1#" in operator.get(operator.get(address(letters(api)[5])).link("Follow this trade")).text
    for path in ("", "messaging/deadletter/", "messaging/deadletter/?q=%01&code=%01", "trades/?q=%01", "sources/"):
        assert operator.get(path).status == 200, path
    for entry in api.all("/audit")[:5]:
        assert operator.get(f"audit/auditentry/{entry['id']}/change/").status == 200
    assert operator.get("mend/?ids=x").status == 400
    for path in ("audit/auditentry/?actor=%00", "orders/resource/a%00/change/", "trades/?q=%00"):
        assert operator.get(path).status == 400, path
    assert operator.get(f"messaging/deadletter/{10**30}/change/").status == 404


@sqlite_only
@pytest.mark.parametrize("step", ["preview", "replay"])
def test_after_an_edit_the_page_has_the_errors_of_the_edit(api, operator, step):
    deliver(trade(port="Spore"))

    page = operator.submit(open_letter(api), step, port="SGSIN", product="Tar")

    assert "is not a known grade" in page.text
    assert "invalid_locode" not in page.text
    assert re.findall(r'bf-flawed">\s*<th scope="row">\s*<label for="id_(\w+)"', page.html) == ["product"]


@sqlite_only
def test_a_conflict_older_than_the_current_revision_does_not_offer_to_win(api, operator):
    for version, tonnes in [(1, "1000"), (1, "1100")]:
        deliver(trade(sourceVersion=version, quantityMt=tonnes))
    letter = open_letter(api)
    assert ">Apply<" in operator.get(address(letter)).html
    deliver(trade(sourceVersion=2, quantityMt="1200"))

    page = operator.get(address(letter))

    assert "Revision 2 is newer than this record, and stays." in page.text
    assert not re.search('>Apply<|<ins>|to apply|name="sourceVersion"', page.html)
    assert (open_letter(api), api.all("/audit")) == (letter, [])
    assert "Nothing changed: revision 2" in operator.submit(letter).text
    assert current(api) == {"T-1": 1200}

import json

import pytest

from tests.ingestion.channels.files.making import OBJECTS, TRADES, counts, lines, refusal, rejected, trades, tried

pytestmark = [pytest.mark.usefixtures("db"), pytest.mark.only_on("sqlite")]

LINES = [json.dumps(each, ensure_ascii=False) for each in OBJECTS]
SAME = {
    "lines": lines(*LINES),
    "lines from windows": ("\ufeff" + "\r\n".join(LINES)).encode("utf-16-le"),
    "lines from an old mac": "\r\r".join(LINES),
    "array": json.dumps(OBJECTS),
    "indented array": "\ufeff" + json.dumps(OBJECTS, indent=2),
    "indented objects": lines(*(json.dumps(each, indent=2) for each in OBJECTS)),
    "wrapped": json.dumps({"status": "ok", "links": [{"rel": "self"}], "trades": OBJECTS}),
    "wrapped twice": json.dumps({"d": {"results": OBJECTS}}, indent=1),
    "wrapped, one to a line": '{"value": [\n' + ",\n".join(LINES) + "\n]}",
    "pages": lines(json.dumps({"value": OBJECTS[:1]}), json.dumps({"value": OBJECTS[1:]})),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_json_in_any_usual_shape_gives_the_same_trades(content):
    report = tried(content)
    assert (trades(report), rejected(report)) == (TRADES, {})


@pytest.mark.parametrize("indent", [None, 2])
def test_one_object_is_one_trade(indent):
    assert trades(tried(json.dumps(OBJECTS[0] | {"lines": [{"qty": 1, "price": 2}]}, indent=indent))) == TRADES[:1]


BAD = {
    "repeated_name": '{"Deal ID": "A", "qty": 1, "qty": 2}',
    "nesting_too_deep": '{"a": ' + "[" * 40 + "]" * 40 + "}",
    "record_too_large": json.dumps({"a": "x" * 600_000}),
    "invalid_record": "7",
}


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(("code", "bad"), [*BAD.items(), ("invalid_json", '{"Deal ID": "A", ')], ids=lambda x: x[:20])
def test_a_bad_line_spoils_only_itself(code, bad, place):
    report = tried(lines(*LINES[:place], bad, *LINES[place:]))
    assert (rejected(report), trades(report)) == ({place + 1: code}, TRADES)


@pytest.mark.parametrize("code", BAD)
def test_a_bad_item_spoils_only_itself(code):
    report = tried(f"[{','.join([LINES[0], BAD[code], *LINES[1:]])}]")
    assert (rejected(report), trades(report)) == ({2: code}, TRADES)


def test_a_document_that_breaks_off_is_refused_before_anything_is_stored(api):
    many = json.dumps([OBJECTS[0] | {"Deal ID": number, "Notes": "x" * 999} for number in range(600)], indent=0)
    assert counts(tried(many)) == (600, 0, 0)
    refused = refusal(many[:-1])
    assert (refused.code, f"line {many.count(chr(10)) + 1:,}:" in str(refused)) == ("invalid_json", True)
    assert api.all("/events") == []


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (lines('{"name": "Ane"}', '{"name": "Bo"}'), "missing_columns"),
        ('[{"name": "Ane"}]', "missing_columns"),
        ('{"ships": [{"name": "Ane"}]}', "invalid_json"),
        ("// export\n" + json.dumps(OBJECTS, indent=2), "invalid_json"),
        ('[{"a":' + "[" * 100_000, "nesting_too_deep"),
        ('[{"a":"' + "x" * 10_000_000 + '"}]', "record_too_large"),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_holds_no_trades_is_refused(content, code):
    assert refusal(content).code == code


def test_an_empty_list_is_no_mistake():
    assert counts(tried("[]")) == counts(tried('{"value": []}')) == (0, 0, 0)

import json
from itertools import count

import pytest

from bunkerflow.messaging.models import DeadLetter
from ingestion.channels.pull import feed, paging
from tests.ingestion.channels.pull.server import Answer, Server, rows

pytestmark = pytest.mark.only_on("sqlite")

NEXT_URL = 'records = "$.value"\npaging = { kind = "next_url", path = "$[\'@odata.nextLink\']" }'
CURSOR = 'records = "$.value"\npaging = { kind = "cursor", path = "$.meta.next", param = "after" }'


def linked(records, link=None):
    return {"value": records, "@odata.nextLink": link}


def targets(server):
    return [request.target for request in server.requests]


def test_a_next_link_is_used_untouched_even_from_an_empty_page(erp, server):
    erp.set(NEXT_URL)
    signed = "/trades?$skiptoken=a%2Bb%7E'c'&sig=%41+1"
    server.answers(linked(rows(1), server.url + signed), linked([], "more?p=x"), linked(rows(2)))
    assert erp.counts() == (2, 0, 0)
    assert targets(server) == ["/trades", signed, "/more?p=x"]


def test_link_headers(erp, server):
    erp.set('paging = { kind = "link_header" }')
    links = '</z>; rel="last", </trades?after=a,b>; rel="next"'
    server.answers(Answer(rows(1), headers={"Link": links}), Answer(rows(2), headers={"Link": '</a>; rel="prev"'}))
    assert erp.counts() == (2, 0, 0)
    assert targets(server) == ["/trades", "/trades?after=a,b"]


@pytest.mark.parametrize("end", [{}, {"next": None}, {"next": ""}, {"next": False}])
def test_cursors(erp, server, end):
    erp.set(CURSOR, path="/trades?kind=a%2Cb")
    pages = [(rows(1), {"next": "a+b/="}), ([], {"next": 12345678901234567890}), (rows(2), end)]
    server.answers(*({"value": value, "meta": meta} for value, meta in pages))
    assert erp.counts() == (2, 0, 0)
    assert targets(server)[1:] == [f"/trades?kind=a%2Cb&after={text}" for text in ("a%2Bb%2F%3D", 12345678901234567890)]


def test_a_cursor_may_be_the_last_records_id(erp, server):
    erp.set('paging = { kind = "cursor", path = "$[-1].tradeReference" }')
    server.answers(rows(1, 2), rows(3), [])
    assert erp.counts() == (3, 0, 0)
    assert [request.query.get("cursor") for request in server.requests] == [None, "T-2", "T-3"]


def test_offsets_where_the_server_caps_the_page_size(erp, server):
    erp.set('paging = { kind = "offset", param = "$skip", limit_param = "$top", limit = 100 }')
    server.answer = lambda request: rows(*range(7))[int(request.query["$skip"]) :][:3]
    assert erp.counts() == (7, 0, 0)
    assert targets(server) == [f"/trades?$top=100&$skip={offset}" for offset in (0, 3, 6, 7)]


def numbered(size, first, *, below=(), beyond=()):
    """Pages of two. `below` and `beyond` answer a number that has no page."""
    pages = [rows(*range(size))[start : start + 2] for start in range(0, size, 2)]

    def answer(request):
        index = int(request.query["page"]) - first
        found = below if index < 0 else pages[index] if index < len(pages) else beyond
        return pages[found] if isinstance(found, int) else found or []

    return answer


@pytest.mark.parametrize("size", [1, 6])
@pytest.mark.parametrize(
    ("first", "below"),
    [(0, ()), (1, ()), (1, 0), (1, -1), (1, Answer(status=400)), (1, Answer(status=404)), (1, Answer(status=422))],
    ids=["from 0", "0 is empty", "0 is 1", "0 is the last", "400", "404", "422"],
)
def test_pages_may_count_from_0_or_from_1(erp, server, size, first, below):
    erp.set('paging = { kind = "page" }')
    server.answer = numbered(size, first, below=below, beyond=Answer(status=404))
    assert erp.counts() == (size, 0, 0)


def test_an_empty_source_that_counts_from_0(erp, server):
    erp.set('paging = { kind = "page" }')
    server.answers([], Answer(status=404))
    assert erp.counts() == (0, 0, 0)


@pytest.mark.parametrize("below", [Answer(status=500), {"error": "no such page"}])
def test_a_fault_at_page_0_is_not_taken_for_counting_from_1(erp, server, below):
    erp.set('paging = { kind = "page" }')
    server.answer = pages = numbered(3, 1, below=below)
    assert "set paging.first = 1" in erp.failure()

    server.answer = lambda request: (
        Answer(page, headers={"X-Total-Count": "3"}) if isinstance(page := pages(request), list) else page
    )
    assert erp.counts() == (0, 3, 0)

    erp.set('paging = { kind = "page", first = 1 }')
    server.answer = pages
    assert erp.counts() == (0, 3, 0)


@pytest.mark.parametrize(("end", "beyond"), [("400", Answer(status=400)), ('"repeat"', -1)])
def test_an_end_that_looks_like_a_fault_must_be_declared(erp, server, end, beyond):
    server.answer = numbered(5, 1, below=0, beyond=beyond)
    erp.set('paging = { kind = "page" }')
    assert "ends_with" in erp.failure()
    erp.set(f'paging = {{ kind = "page", ends_with = {end} }}')
    assert erp.counts() == (0, 5, 0)


@pytest.mark.parametrize(("end", "cursor"), [("repeat", "a"), ("empty", "b")])
def test_a_feed_that_always_gives_a_cursor_may_declare_its_end(erp, server, end, cursor):
    erp.set(f'records = "value"\npaging = {{ kind = "cursor", ends_with = "{end}" }}')
    server.answers({"value": rows(1), "next_cursor": "a"}, {"value": [], "next_cursor": cursor})
    assert erp.counts() == (1, 0, 0)


def test_a_declared_end_does_not_excuse_a_short_count(erp, server):
    erp.set('records = "value"\npaging = { kind = "offset", ends_with = 400 }')
    server.answers(first := {"value": rows(1), "total": 2}, Answer(status=400), first)
    assert "read 1 different records of the 2" in erp.failure()


def test_has_more_false_ends_a_feed_that_always_gives_a_cursor(erp, server):
    erp.set(CURSOR)
    server.answers(*({"value": rows(n), "meta": {"next": f"c{n}", "has_more": n < 2}} for n in (1, 2)))
    assert erp.counts() == (2, 0, 0)
    assert len(server.requests) == 2


@pytest.mark.parametrize(("kind", "status"), [("page", 404), ("offset", 416)])
def test_a_server_may_refuse_the_page_after_its_last(erp, server, kind, status):
    erp.set(f'paging = {{ kind = "{kind}" }}')
    server.answers(rows(1), rows(2), Answer({"detail": "Invalid page."}, status), rows(2))
    assert erp.counts() == (2, 0, 0)


@pytest.mark.parametrize("first", [[], [rows(1)]], ids=["from the start", "in mid-run"])
def test_a_source_that_has_gone_away_is_not_taken_for_the_end(erp, server, first):
    erp.set('paging = { kind = "page" }')
    server.answers(*first, Answer(status=404))
    assert "HTTP 404" in erp.failure()


def test_a_cursor_that_comes_round_again_stops_the_run(erp, server):
    erp.set(CURSOR)
    server.answers(*({"value": rows(n), "meta": {"next": cursor}} for n, cursor in enumerate("aba")))
    assert "Page 3 repeats an earlier cursor" in erp.failure()
    assert erp.landed == [0, 1, 2]


@pytest.mark.parametrize("records", [[], rows(1)], ids=["empty", "the same"])
def test_ever_new_cursors_that_bring_nothing_stop_the_run(erp, server, monkeypatch, records):
    monkeypatch.setattr(paging, "_MOST_FRUITLESS_PAGES", 4)
    erp.set(CURSOR)
    numbers = count()
    server.answer = lambda request: {"value": records, "meta": {"next": next(numbers)}}
    assert "4 pages in a row were empty or repeats" in erp.failure()


@pytest.mark.parametrize("kind", ["offset", "page"])
def test_a_server_that_ignores_the_paging_parameter_stops_the_run(erp, server, kind):
    erp.set(f'paging = {{ kind = "{kind}", param = "p" }}')
    server.answers(rows(1, 2))
    assert "Page 2 repeats page 1. Does the source know the parameter p?" in erp.failure()


@pytest.mark.parametrize("way", ["link", "link without a scheme", "redirect"])
def test_another_origin_is_never_called(erp, server, way):
    erp.set(NEXT_URL)
    with Server() as other:
        link = f"{other.url}/more?token=hunter2".removeprefix("http:" if "scheme" in way else "")
        server.answers(Answer(status=302, headers={"Location": link}) if way == "redirect" else linked(rows(1), link))
        message = erp.failure()
    assert f"leads to another origin, {other.url}/more, and was not followed" in message
    assert other.requests == []
    assert erp.landed == ([] if way == "redirect" else [1])


@pytest.mark.parametrize(
    ("link", "message"),
    [("http://[", "not a valid address"), ("/a\0b", "not a valid address"), ({"href": "/a"}, "Check paging.path")],
)
def test_an_unusable_next_link_is_not_taken_for_the_end(erp, server, link, message):
    erp.set(NEXT_URL)
    server.answers(linked(rows(1), link))
    assert message in erp.failure()


@pytest.mark.parametrize(
    ("pull", "answer", "fix"),
    [
        ('records = "$.value"', linked(rows(1), "/2"), "next_url"),
        ('records = "$.d.results"', {"d": {"results": rows(1), "__next": "/2"}}, "$.d['__next']"),
        ('records = "value"\npaging = { kind = "next_url", path = "$.nextLink" }', linked(rows(1), "/2"), "@odata"),
        ("", Answer(rows(1), headers={"Link": "</2>; rel=next"}), "link_header"),
        ('records = "results"', {"results": rows(1), "next": "/2"}, "next page at $.next."),
        (CURSOR, {"value": rows(1), "meta": {"nextCursor": "b"}}, "next page at $.meta.nextCursor."),
    ],
)
def test_forgotten_paging_does_not_pass_for_a_small_source(erp, server, pull, answer, fix):
    erp.set(pull)
    server.answers(answer)
    assert fix in erp.failure()


@pytest.mark.parametrize("rest", [{"meta": {"next": None}}, {"hasMore": False, "nextPage": 0, "next": {"a": None}}])
def test_a_source_of_one_page_may_say_so_in_its_own_way(erp, server, rest):
    erp.set(CURSOR)
    server.answers({"value": rows(1)} | rest)
    assert erp.counts() == (1, 0, 0)


@pytest.mark.parametrize(
    ("records", "body", "message"),
    [
        ("$", b"\n<!DOCTYPE html><title>Sign in</title>", "HTML or XML instead of JSON, perhaps a login page"),
        ("$", b"", "Not valid JSON"),
        ("$", json.dumps(rows(1, 2)).encode()[:-30], "Not valid JSON"),
        ("$", b"[" * 100_000, "nested more than 32"),
        ("$", b'"[]"', "no list at all"),
        ("$", {"count": 1, "value": rows(1)}, "The body's members are 'count', 'value'"),
        ("$.value", {"error": "expired"}, "no list of records at $.value"),
        ("$.value", rows(1), "leave records out"),
        ("$.value", b'{"value":[],"next":"/a","next":"/b"}', "'next' appears twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reply_without_a_sound_list_stops_the_run(erp, server, records, body, message):
    erp.set(f'records = "{records}"')
    server.answers(body)
    assert message in erp.failure()
    assert erp.landed == []


@pytest.mark.parametrize("answer", [Answer(status=204), {"value": None}, {"value": []}])
def test_nothing_new_is_a_success(erp, server, answer):
    erp.set('records = "$.value[*]"')
    server.answers(answer)
    assert erp.counts() == (0, 0, 0)


def test_a_bad_record_is_kept_byte_for_byte_and_spares_the_others(erp, server):
    erp.set('records = "$.d[1].rows"')
    bad = [b'{"qty": 1, "qty": 2.50}', b"7", b'{ "dealId": "\xe6 ]}," }', b'{"dealId":"T-9","qty":NaN}']
    good = json.dumps(rows(1)[0]).encode()
    server.answers(b'\xef\xbb\xbf { "rows": [0], "d" : [ {}, {"r\\u006fws": [ %s ] } ] }' % b" ,\n".join([*bad, good]))
    assert erp.counts() == (1, 0, 4)
    letters = DeadLetter.objects.order_by("id")
    assert [bytes(letter.raw) for letter in letters] == bad
    assert letters[1].origin.endswith("page 1, record 2")


def test_one_id_on_two_pages_with_other_content_is_a_second_line(erp, server, api):
    erp.set(NEXT_URL)
    server.answer = lambda request: linked(rows(1, quantityMt="5")) if request.query else linked(rows(1), "?p=b")
    assert [erp.counts(), erp.counts()] == [(1, 0, 1), (0, 1, 1)]
    assert [(letter["code"], letter["timesSeen"]) for letter in api.all("/dead-letters")] == [("repeated_id", 2)]
    assert erp.quantities == {1: 1000}


def test_a_long_page_is_stored_in_batches(erp, server, monkeypatch):
    monkeypatch.setattr(feed, "BATCH_SIZE", 2)
    server.answers(rows(*range(5)), rows(*range(6)))
    assert [erp.counts(), erp.counts()] == [(5, 0, 0), (1, 5, 0)]

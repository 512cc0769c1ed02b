"""A run with a sign of being incomplete fails and keeps its cursor. An ordinary complete reply does not."""

import pytest

from tests.ingestion.channels.pull.server import Answer, at, rows, stamped

pytestmark = pytest.mark.only_on("sqlite")

TWO = [stamped(1, 1), stamped(2, 2)]
OFFSET = 'records = "rows"\nsince = {}\npaging = { kind = "offset" }'


def failures(erp, server, answers):
    """By case, the message of its run, which is blank if it succeeded."""
    messages = {}
    for case, answer in answers.items():
        server.answers(answer)
        run = erp.run()
        messages[case] = run.message if run.outcome == "failed" else ""
    return messages


def unnamed(messages):
    return {sign: message for sign, message in messages.items() if sign not in message}


def test_an_error_under_a_200(erp, server):
    erp.set('records = "rows"\nsince = {}')
    wrappers = {
        "$.error:": {"error": "busy"},
        "$.errors": {"errors": [{"message": "Shard 2 is away"}]},
        "$.errorCode": {"errorCode": 17},
        "$.errcode": {"errcode": -1},
        "$.hasErrors": {"hasErrors": True},
        "odata.error": {"odata.error": {"code": "", "message": {"value": "No"}}},
        "$.meta.error_message": {"meta": {"error_message": "No"}},
        "$.ok": {"ok": False},
        "$.isSuccess": {"isSuccess": "false"},
        "$.status:": {"status": "OVER_QUERY_LIMIT"},
        "$.state": {"state": "InProgress"},
        "$.status.code": {"status": {"code": 503}},
        "$.result": {"result": "FAILURE"},
        "$.timed_out": {"timed_out": True},
        "$.incomplete_results": {"incomplete_results": True},
        "$.message": {"message": "Rate limit exceeded", "rows": None},
        "$.code": {"code": 40001},
        "$.retMsg": {"retCode": 10002, "retMsg": "invalid request"},
        "$.RETURN": {"RETURN": [{"TYPE": "E", "MESSAGE": "Keine Berechtigung"}]},
        "$.msg": {"msg": "No authorization"},
        "$.Ack": {"Ack": "Failure"},
        "$.maintenance": {"maintenance": True},
        "$.retry_after": {"retry_after": 30},
        ".failed": {"_shards": {"total": 5, "failed": 2}},
        "$.warnings": {"warnings": ["The result was truncated"]},
    }
    assert unnamed(failures(erp, server, {sign: {"rows": TWO} | rest for sign, rest in wrappers.items()})) == {}
    assert (erp.landed, erp.cursor) == ([], "")


def test_an_error_in_place_of_the_records(erp, server):
    server.answers([{"message": "Session expired", "errorCode": "INVALID_SESSION_ID"}])
    assert "Session expired" in erp.failure()


def test_more_than_was_read_with_paging_unset(erp, server):
    erp.set('records = "rows"\nsince = {}')
    wrappers = {
        "$.done": {"done": False},
        "$.nextRecordsUrl": {"nextRecordsUrl": "/q/2"},
        "$.totalSize": {"totalSize": 3, "done": True},
        "$['_links'].next.href": {"_links": {"next": {"href": "/2"}}},
        "$.paging.next.link": {"paging": {"next": {"after": "2", "link": "/2"}}},
        "$.links.next": {"links": {"next": "/2"}},
        "$.links[1]": {"links": [{"rel": "self", "href": "/"}, {"rel": "next", "href": "/2"}]},
        "$.has_more": {"has_more": True},
        "$.pageInfo.hasNextPage": {"pageInfo": {"hasNextPage": True, "endCursor": "a"}},
        "$.info.more_records": {"info": {"more_records": True}},
        "$.isLast": {"isLast": False},
        "$.last ": {"last": False},
        "$.total.": {"startAt": 0, "maxResults": 50, "total": 3},
        "$.page.totalElements": {"page": {"size": 2, "totalElements": 3}},
        "$.meta.last_page": {"meta": {"last_page": 2}},
        "$.totalPages": {"totalPages": 2, "count": 2},
        "$.total_pages": {"total_pages": 2, "total": 2},
        "$.records": {"total": 2, "records": 3},
        '"next_url", path = "$.nextRecordsUrl"': {"done": False, "nextRecordsUrl": "/q/2"},
        "@odata.count": {"@odata.count": 3},
        "__count": {"__count": "3"},
        "$.total_rows": {"total_rows": 3, "hasMore": False},
        "$.stats.totalCount": {"stats": {"totalCount": 3}},
        "$.response_metadata.next_cursor": {"response_metadata": {"next_cursor": "a"}},
        "$.continuationToken": {"continuationToken": "a"},
        "$.cursor": {"cursor": "a"},
        "$.offset": {"offset": "itr1/rec2"},
        "$.per_page": {"per_page": 2},
        ".more_items_in_collection": {"additional_data": {"pagination": {"more_items_in_collection": True}}},
        "CRM.morerecords": {"@Microsoft.Dynamics.CRM.morerecords": True},
        "$.queryLocator": {"queryLocator": "01g-2000"},
        "hydra:next": {"hydra:view": {"hydra:next": "/2"}},
        "$.exceededTransferLimit": {"exceededTransferLimit": True},
        "$.LastEvaluatedKey": {"LastEvaluatedKey": {"id": {"S": "2"}}},
        "$.jobComplete": {"jobComplete": False},
        "$.recordsFiltered": {"recordsFiltered": 3},
        "$.remaining": {"remaining": 1},
    }
    headers = {
        "X-Total-Count": "3",
        "x-wp-totalpages": "2",
        "X-Next-Page": "2",
        "Content-Range": "items 0-1/3",
        "x-ms-continuation": "a",
        "Sforce-Locator": "a",
        "Next-Range": "id ]2..",
        "sap-message": '{"severity": "error"}',
        "X-Pagination": '{"TotalCount": 3}',
    }
    answers = {sign.strip(): {"rows": TWO} | rest for sign, rest in wrappers.items()}
    answers |= {name: Answer({"rows": TWO}, headers={name: value}) for name, value in headers.items()}
    answers |= {f"HTTP {status}": Answer({"rows": TWO}, status) for status in (202, 206, 207)}
    assert unnamed(failures(erp, server, answers)) == {}
    assert (erp.landed, erp.cursor) == ([1, 2], "")


def test_an_ordinary_complete_reply(erp, server):
    erp.set('records = "rows"\nsince = {}', path="/trades?count=50&status=pending")
    wrappers = [
        {"errors": [], "error": None, "errorCode": 0, "hasErrors": False, "warnings": []},
        {"error": {"code": 0, "message": "OK"}, "errors": {}},
        {"ok": True, "success": True, "status": "success", "code": 200, "message": "2 found, 0 failed, no error"},
        {"errorCode": "0000", "errorMessage": "Success", "code": 20000, "RETURN": [{"TYPE": "S"}], "Ack": "Success"},
        {"recordsTotal": 50, "recordsFiltered": 2, "remaining": 0, "maintenance": False, "failed": 0},
        {"quota_remaining": 99, "@Microsoft.Dynamics.CRM.totalrecordcountlimitexceeded": True},
        {"paging": {"cursors": {"before": "a", "after": "b"}}, "rateLimitInfo": {"limit": 1000, "remaining": 998}},
        {"meta": {"remaining": 998, "last_evaluated": at(1), "maintenance": {"active": False, "starts": at(1)}}},
        {"totalSize": 2, "done": True, "queryLocator": None},
        {"total": 2, "totalPages": 1, "last": True, "size": 2, "limit": 2, "cursor": "a"},
        {"pagy": {"count": 2, "items": 20, "pages": 1}, "result": 200, "noErrors": True},
        {"count": 50, "status": "pending"},
        {"paging": {"count": 10, "total": 2}},
        {"total": 1224500.5, "totalUsd": 1224500, "totalQuantity": 2000, "summary": {"total": 1224500}},
        {"rateLimit": {"total": 1000, "limit": 2}, "_shards": {"total": 5, "failed": 0}},
        {"pageInfo": {"hasNextPage": False, "hasPreviousPage": True, "endCursor": "a"}},
        {"has_more": False, "next_cursor": "a", "links": {"next": "/2"}},
        {"links": {"self": "/", "last": "/", "next": None}, "_links": {"next": {"href": None}}, "next_page": 0},
        {"@odata.deltaLink": "/d", "nextSyncToken": "a", "nextRefreshAt": at(1), "lastUpdated": at(1)},
        {"included": [{"total": 99, "error": "x"}], "truncated": False},
        {"rows": [stamped(3, 3, total=612000, next="a")]},
    ]
    answers = {str(rest): {"rows": TWO} | rest for rest in wrappers}
    answers["206"] = Answer({"rows": TWO}, 206, {"Content-Range": "0-1/2"})
    answers["headers"] = Answer({"rows": TWO}, headers={"X-Next-Page": "", "X-RateLimit-Limit": "2", "X-Total": "2"})
    answers["limits"] = Answer({"rows": TWO}, headers={"X-RateLimit-Remaining": "9", "Retry-After": "1"})
    assert {case: message for case, message in failures(erp, server, answers).items() if message} == {}


def test_a_member_that_means_something_else_can_be_ignored(erp, server):
    server.answers({"rows": TWO, "total": 1224500})
    erp.set('records = "rows"')
    assert 'add "$.total" to the pull\'s ignore' in erp.failure()
    erp.set('records = "rows"\nignore = ["$.total"]')
    assert erp.counts() == (0, 2, 0)


def test_a_page_size_in_the_url_does_not_cut_off_the_changes(erp, server):
    erp.set("since = {}", path="/trades?$top=2")
    server.answers(TWO, TWO[:1])
    assert "The only page is full" in erp.failure()
    assert erp.counts() == (0, 1, 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"rows": [], "has_more": True}),
        ({}, {"rows": [], "next": "/3"}),
        ({}, {"rows": [], "errors": ["timeout"]}),
        ({}, Answer({"rows": []}, 202)),
        ({"total": 5}, {"rows": [], "total": 0}),
        ({"total": 5}, Answer(status=404)),
        ({"has_more": True}, Answer(status=204)),
        ({"has_more": True}, {"rows": None}),
    ],
)
def test_a_false_end_keeps_the_cursor(erp, server, first, second):
    erp.set(OFFSET)
    server.answer = lambda request: {"rows": TWO} | first if request.query["offset"] == "0" else second
    erp.failure()
    assert (erp.landed, erp.cursor) == ([1, 2], "")


@pytest.mark.parametrize("totals", [(3, 3, 3), (3, 4, 5), (4, 3, 3), (3, 3, 0)], ids=str)
def test_a_total_may_change_during_the_run(erp, server, totals):
    erp.set(OFFSET)
    pages = dict(zip("023", zip([TWO, [stamped(3, 3)], []], totals, strict=True), strict=True))
    server.answer = lambda request: dict(zip(["rows", "total"], pages[request.query["offset"]], strict=True))
    assert erp.counts() == (3, 0, 0)
    assert erp.cursor == at(3)


def test_an_unstable_order_does_not_make_up_the_total(erp, server):
    erp.set('records = "rows"\npaging = { kind = "offset" }')
    server.answers(*({"rows": page, "total": 4} for page in (rows(1, 2), rows(2, 4), [])))
    assert "read 3 different records of the 4" in erp.failure()


@pytest.mark.parametrize("said", [{"currency": "EUR"}, {"meta": {"uom": "kg"}}, {"status": "cancelled"}], ids=str)
def test_a_wrapper_that_contradicts_a_default_rejects_its_records(erp, server, api, said):
    erp.set('records = "$.d.rows"')
    bare = rows(1, quantityMt=None, priceUsdPerMt=None, quantity="1000", price="600")
    server.answers({"d": {"rows": bare, **said}}, {"currency": "USD", "d": {"rows": bare, "status": "ok"}})
    assert erp.counts() == (0, 0, 1)
    assert len(api.all("/dead-letters", code="unused_field")) == 1
    assert erp.counts() == (1, 0, 0)

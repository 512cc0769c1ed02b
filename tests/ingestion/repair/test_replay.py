"""The rules for dead letters, one letter at a time."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from bunkerflow.contract.events import Channel
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging import dead_letters, replays
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.records import RawRecord
from landing import retention
from tests.support.letters import current, deliver, letters, replay
from tests.support.trades import trade

MENDED = {"port": "SGSIN"}


def states(api):
    return [letter["state"] for letter in letters(api)]


def test_a_patched_record_has_landed_when_the_reply_arrives(api):
    api.push(port=None, deliveryPort="Spore")

    reply = replay(api, patch=MENDED).data

    assert (reply["state"], reply["outcome"], reply["revision"]) == ("resolved", "Accepted", 1)
    (event,) = api.all("/events")
    assert (event["eventId"], event["channel"], event["payload"]["port"]) == (reply["eventId"], "Api", "SGSIN")
    again = replay(api, reply, patch=MENDED)
    assert (again.status, again.verdict) == (409, "letter_not_open")


def test_a_patch_that_fails_is_explained_and_dropped(api):
    api.push(port="Spore", vesselImo="1")
    before = letters(api)

    reply = replay(api, patch={"port": "NLRTM"})

    assert (reply.status, reply.codes) == (422, ["invalid_imo"])
    assert letters(api) == before
    assert replay(api, patch={"vesselImo": "9074729"}).codes == ["invalid_locode"]


def test_a_plain_replay_restates_the_causes_that_remain(api):
    api.push(port="Spore", vesselImo="1")
    api.post("/aliases", {"field": "port", "spelling": "Spore", "value": "SGSIN"})

    assert replay(api).status == 422

    assert letters(api, code="invalid_locode") == []
    assert [letter["timesSeen"] for letter in letters(api, code="invalid_imo")] == [1]


def test_a_dry_run_gives_the_outcome_and_changes_nothing(api):
    api.push(port="Spore")

    assert replay(api, patch=MENDED, dryRun=True).data["outcome"] == "Accepted"

    assert (states(api), api.all("/events"), api.all("/audit")) == (["open"], [], [])


def test_null_removes_a_field_under_any_of_its_names(api):
    api.push(uom="barrels")

    assert replay(api, patch={"unit": None}).verdict == "Accepted"


def test_a_repeat_is_counted_and_does_not_reopen_a_discarded_letter(api):
    api.push(port="Spore")
    (letter,) = letters(api)

    discarded = api.post(f"/dead-letters/{letter['id']}/discard", {"reason": "A test deal."}).data
    api.push(port="Spore")

    assert (discarded["state"], discarded["resolution"]) == ("discarded", "A test deal.")
    assert [(each["state"], each["timesSeen"]) for each in letters(api)] == [("discarded", 2)]
    assert api.post(f"/dead-letters/{letter['id']}/discard").status == replay(api, letter).status == 409


def test_a_later_revision_resolves_an_older_letter_and_a_repeat_reopens_it(api):
    api.push(port="Spore")
    api.push()
    assert states(api) == ["resolved"]

    api.push(port="Spore")
    assert states(api) == ["open"]


def test_a_revision_leaves_a_letter_with_a_higher_version_open(api):
    api.push(port="Spore", quantityMt="3", sourceVersion=3)
    api.push(quantityMt="2", sourceVersion=2)
    assert states(api) == ["open"]

    assert replay(api, patch=MENDED).verdict == "Amended"
    assert current(api) == {"1": 3}


CONFLICTS = {
    "version_conflict": [{"quantityMt": "1", "sourceVersion": 1}, {"quantityMt": "2", "sourceVersion": 1}],
    "possible_replay": [{"quantityMt": "2"}, {"quantityMt": "1"}, {"quantityMt": "2"}],
    "change_held": [{"quantityMt": "1"}, {"quantityMt": "2"}],
}


@pytest.mark.parametrize("code", CONFLICTS)
def test_replaying_a_conflict_applies_it(api, configure, code):
    configure('[sources.desk]\non_change = "hold"' if code == "change_held" else "")
    assert [api.push(**fields).verdict for fields in CONFLICTS[code]][-1] == code

    assert replay(api, patch={"quantty": 7}).codes == ["unknown_field"]
    assert replay(api, patch={"port": "NLRTM", "quantty": 7}).codes == ["unknown_field"]
    assert replay(api).verdict == "Amended"
    assert current(api) == {"1": 2}


@pytest.mark.parametrize(
    ("code", "newer"), [("version_conflict", {"sourceVersion": 2}), ("possible_replay", {})], ids=["version", "time"]
)
def test_a_replay_never_overwrites_anything_newer(api, code, newer):
    for fields in [*CONFLICTS[code], {"quantityMt": "9", **newer}]:
        api.push(**fields)

    reply = replay(api).data

    assert (reply["outcome"], reply["state"]) == ("Stale", "resolved")
    assert current(api) == {"1": 9}


def test_a_replay_keeps_the_time_at_which_its_record_arrived(api):
    api.push(port="Spore", quantityMt="1")
    api.push(port="Spore", quantityMt="2")
    older, newer = letters(api)

    assert replay(api, older, patch=MENDED).verdict == "Accepted"
    assert replay(api, newer, patch=MENDED).verdict == "Amended"
    assert current(api) == {"1": 2}


def test_a_repair_survives_the_next_poll_and_yields_to_a_change(api):
    bad = trade(port="Spore")
    deliver(bad)
    replay(api, patch=MENDED)

    assert deliver(bad) == ["Duplicate"]
    assert states(api) == ["resolved"]
    assert deliver(trade(port="NLRTM")) == ["Amended"]
    assert current(api, "port") == {"T-1": "NLRTM"}


def test_a_record_that_an_alias_let_through_follows_the_corrected_alias(api):
    bad = trade(port="Spore")
    deliver(bad)
    wrong = api.post("/aliases", {"field": "port", "spelling": "Spore", "value": "NLRTM"}).data
    replay(api)

    api.request("DELETE", f"/aliases/{wrong['id']}")
    api.post("/aliases", {"field": "port", "spelling": "Spore", "value": "SGSIN"})

    assert deliver(bad) == ["Amended"]
    assert current(api, "port") == {"T-1": "SGSIN"}


def test_a_patched_record_that_meets_a_conflict_keeps_its_patch(api, configure):
    configure('[sources.erp]\non_change = "hold"')
    bad = trade(port="Spore", quantityMt="2")
    deliver(trade(quantityMt="1"))
    deliver(bad)

    held = replay(api, patch=MENDED)
    assert (held.status, held.verdict, current(api)) == (409, "change_held", {"T-1": 1})

    deliver(bad)
    assert replay(api).verdict == "change_held"
    assert replay(api, patch={"supplier": "Other Fuels"}).verdict == "Amended"
    assert (current(api), current(api, "counterparty")) == ({"T-1": 2}, {"T-1": "Other Fuels"})
    assert deliver(bad) == ["Duplicate"]


LINES = [trade(quantityMt="1"), trade(quantityMt="2")]


def test_a_second_line_replaces_the_first_only_when_that_is_asked_for(api):
    assert deliver(*LINES) == ["Accepted", "repeated_id"]

    assert replay(api).verdict == "repeated_id"
    assert api.post("/dead-letters/replay").data["stillFailing"] == 1
    assert current(api) == {"T-1": 1}

    assert replay(api, overwrite=True).verdict == "Amended"
    assert current(api) == {"T-1": 2}


def test_a_second_line_can_have_an_id_of_its_own(api):
    deliver(*LINES, trade(tradeReference="T-2", quantityMt="5"))

    assert replay(api, patch={"sourceRecordId": "T-2"}).codes == ["id_taken"]
    assert replay(api, patch={"sourceRecordId": "T-1/2"}).verdict == "Accepted"

    assert deliver(*LINES) == ["Duplicate", "Duplicate"]
    assert current(api) == {"T-1": 1, "T-1/2": 2, "T-2": 5}


def test_a_second_line_that_was_also_invalid_does_not_replace_the_first(api):
    assert deliver(LINES[0], LINES[1] | {"port": "Spore"}) == ["Accepted", "validation_failed"]

    assert replay(api, patch=MENDED).verdict == "repeated_id"
    assert replay(api, patch={"sourceRecordId": "T-1/2"}).verdict == "Accepted"
    assert current(api) == {"T-1": 1, "T-1/2": 2}


def test_the_repair_of_a_record_without_an_id_survives_the_next_poll(api):
    nameless = trade(tradeReference=None)
    deliver(nameless)

    assert replay(api, patch={"tradeReference": "T-9"}).verdict == "Accepted"

    assert deliver(nameless) == ["Duplicate"]
    assert states(api) == ["resolved"]


@pytest.mark.parametrize("how", ["patch", "fields"])
def test_an_unreadable_message_can_be_written_anew(api, how):
    deliver(b'{"tradeReference": "T-1", \xff\x00', channel=Channel.STREAM)

    assert replay(api).codes == ["invalid_json"]
    assert replay(api, **{how: trade()}).verdict == "Accepted"

    assert [(event["sourceRecordId"], event["channel"]) for event in api.all("/events")] == [("T-1", "Stream")]


def test_an_ambiguous_record_is_settled_by_the_operator_or_by_the_configuration(api, configure):
    api.push("1", quantityMt="1,250", tradedAtUtc="03/04/2026")
    api.push("2", quantityMt="1,250")
    first, second = letters(api)

    assert replay(api, first, decimal=".", dateOrder="dmy").verdict == "Accepted"
    configure('[sources.desk]\ndecimal = ","')
    assert replay(api, second).verdict == "Accepted"

    assert current(api) == {"1": 1250, "2": Decimal("1.25")}
    assert current(api, "tradedAtUtc")["1"].startswith("2026-04-03")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ([], 400),
        (b"{", 400),
        ({"patch": "port"}, 400),
        ({"dryrun": True}, 400),
        ({"\ud800": 1}, 400),
        ({"patch": {"port": "SG\x00\ud800"}}, 422),
        ({"patch": {"\x00\ud800": 1}}, 422),
        ({"patch": {"port": "x" * 300_000}}, 422),
        ({"patch": {"port": "SGSIN", "sourceRecordId": ["a"]}}, 422),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_request_is_refused_and_the_letter_stays(api, body, status):
    api.push(port="Spore")
    before = letters(api)

    assert api.post(f"/dead-letters/{before[0]['id']}/replay", body).status == status
    assert letters(api) == before
    assert api.post(f"/dead-letters/{2**70}/replay").status == 404


def resend(letter, *, dry_run):
    if letter.raw_text == "too big":
        raise replays.StillFailing(Problem("", "message_too_large", "It is still too big."))
    return "It would be sent." if dry_run else "It was sent."


def test_other_kinds_go_to_their_handler_whose_answer_is_shown(api, monkeypatch):
    monkeypatch.setitem(replays.handlers, "parcel", resend)
    dead_letters.record(
        [dead_letters.Failure(kind="parcel", code="refused", problems=[], raw=raw) for raw in (b"too big", b"small")]
    )
    big, small = letters(api)

    assert replay(api, big).verdict == "message_too_large"
    assert api.post("/dead-letters/replay", {"patch": MENDED}).data["resolved"] == 0
    assert api.post("/dead-letters/replay", {"dryRun": True}).data["resolved"] == 1
    assert states(api) == ["open", "open"]
    assert replay(api, small).data["resolution"] == "It was sent."
    assert states(api) == ["open", "resolved"]


def test_each_action_is_audited_with_who_and_what(api):
    api.push(port="Spore")
    letter = replay(api, patch=MENDED).data

    (entry,) = api.all("/audit", subject=f"dead letter {letter['id']}")

    assert (entry["actor"], entry["action"]) == ("environment key 1", "replay")
    assert (entry["before"]["state"], entry["before"]["details"]) == ("open", letter["details"])
    assert (entry["after"]["state"], entry["after"]["patch"]) == ("resolved", MENDED)


def infer_cancellation(record_id):
    record = RawRecord("erp", {"status": "cancelled"}, b"", record_id=record_id, hold="The row has vanished.")
    (result,) = ingest([record], Channel.BATCH, "a test")
    return result.code or result.outcome.value


def test_an_inferred_cancellation_waits_for_a_person_and_only_if_its_trade_is_live(api):
    assert (infer_cancellation("T"), api.all("/events"), letters(api)) == ("Duplicate", [], [])
    deliver(trade(sourceRecordId="T", sourceVersion=3))

    assert infer_cancellation("T") == "change_held"

    assert letters(api)[0]["details"][0]["message"] == "The row has vanished."
    assert replay(api).data["outcome"] == "Cancelled"
    assert (infer_cancellation("T"), states(api), current(api)) == ("Duplicate", ["resolved"], {})


def test_an_inferred_cancellation_yields_to_a_later_amendment(api):
    deliver(trade(sourceRecordId="T"))
    infer_cancellation("T")
    deliver(trade(sourceRecordId="T", quantityMt="7"))

    assert replay(api).data["outcome"] == "Stale"


def test_an_inferred_cancellation_is_withdrawn_when_its_trade_comes_again(api):
    deliver(trade(sourceRecordId="T"))
    infer_cancellation("T")

    assert (deliver(trade(sourceRecordId="T")), states(api)) == (["Duplicate"], ["resolved"])


@pytest.mark.parametrize("minutes", [2, -2])
@pytest.mark.parametrize("skewed", ["letter", "push"])
def test_a_wrong_clock_does_not_let_a_replay_overwrite_a_later_push(api, monkeypatch, minutes, skewed):
    true_time = timezone.now
    for step, changes in {"letter": {"port": "Spore", "quantityMt": "1"}, "push": {"quantityMt": "2"}}.items():
        skew = timedelta(minutes=minutes if step == skewed else 0)
        monkeypatch.setattr(timezone, "now", lambda skew=skew: true_time() + skew)
        api.push("T", **changes)

    assert states(api) == ["resolved"]
    monkeypatch.undo()
    api.push("T", port="Spore", quantityMt="3")
    assert replay(api, patch=MENDED).data["outcome"] == "Amended"


SETTINGS_THAT_WOULD_LET_IT = [
    ({"sourceRecordId": "T", "quantityMt": "1,250"}, 'decimal = "."'),
    ({"tradeReference": None, "Deal": "7"}, 'fields = { tradeReference = "Deal" }'),
    ({"Line": "2", "quantityMt": "1,250"}, 'decimal = "."\nid = ["tradeReference", "Line"]'),
]


@pytest.mark.parametrize(("changes", "setting"), SETTINGS_THAT_WOULD_LET_IT)
def test_a_discarded_record_lands_only_once_its_letter_is_reopened(api, configure, changes, setting):
    deliver(trade(**changes))
    (letter,) = letters(api)
    path = f"/dead-letters/{letter['id']}"
    assert api.post(f"{path}/reopen", {}).verdict == "letter_not_discarded"
    api.post(f"{path}/discard", {})
    retention.prune(0)
    configure(f"[sources.erp]\n{setting}")

    assert deliver(trade(**changes)) == [letter["code"]]

    (after,) = letters(api)
    assert (current(api), after["state"], after["timesSeen"]) == ({}, "discarded", 2)
    assert after["details"] == letter["details"]
    assert api.post(f"{path}/reopen", {}).data["state"] == "open"
    assert deliver(trade(**changes)) == ["Accepted"]


def test_a_discarded_push_is_told_why_and_other_records_are_not_held_up(api):
    api.push("T", port="Spore")
    api.post("/dead-letters/discard", {"filter": {}, "reason": "A test deal."})
    api.post("/aliases", {"field": "port", "spelling": "Spore", "value": "SGSIN"})

    assert api.push("T", port="Spore").codes == ["discarded"]
    assert api.push("other", port="Spore").verdict == "Accepted"
    assert api.post("/dead-letters/reopen", {"filter": {}}).data == {"reopened": 1}
    assert replay(api).data["outcome"] == "Accepted"

"""What an import does to the trades, through the command and the upload."""

import io
import json
import random
import signal
from decimal import Decimal
from functools import partial

import pytest
from django.db import OperationalError
from django.test.client import encode_multipart

from bunkerflow.runtime.forking import forked
from ingestion.channels import files
from ingestion.channels.files import importing
from ingestion.models import Drift
from ingestion.pipeline.accept import accept
from tests.ingestion.channels.files.making import CLEAN, HEADER, ROWS, counts, imported, lines, rejected, tried
from tests.ingestion.pipeline.test_columns import lines as hostile_lines
from tests.ingestion.pipeline.test_preview import stored_rows
from tests.support.trades import trade

FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
CORRECTED = CLEAN.replace("1250.5", "1247.8")


def tonnes(api):
    return {trade["sourceRecordId"][-3:]: trade["payload"]["quantityMt"] for trade in api.all("/trades")}


def form(content=CLEAN, **more):
    file = io.BytesIO(content.encode())
    file.name = "august.csv"
    return encode_multipart("edge", {"file": file, **more})


def test_a_corrected_copy_amends_and_the_first_file_again_changes_nothing(api):
    assert counts(imported(CLEAN)) == (3, 0, 0)
    assert counts(imported(CORRECTED)) == (1, 2, 0)
    assert counts(imported(CLEAN)) == (0, 3, 0)
    assert (tonnes(api)["123"], len(api.all("/events")), api.all("/dead-letters")) == (Decimal("1247.8"), 4, [])
    assert counts(imported(CLEAN, source="other", new_source=True)) == (3, 0, 0)


def test_only_reread_applies_a_new_setting_to_a_known_file(api):
    content = lines(HEADER, ROWS[0].replace("1250.5", "1.250").replace("612.25", "612"))
    assert rejected(imported(content)) == {2: "ambiguous_number"}
    assert counts(imported(content, decimal=".")) == (1, 0, 0)
    assert counts(imported(content, decimal=",")) == (0, 1, 0)
    assert counts(imported(content, decimal=",", reread=True)) == (1, 0, 0)
    assert (tonnes(api), api.all("/dead-letters", state="open")) == ({"123": 1250}, [])


def test_a_second_line_of_a_deal_is_rejected_however_often_the_file_comes(api, monkeypatch):
    use_batches_of(1, monkeypatch)
    content = lines(HEADER, ROWS[0], ROWS[0], ROWS[0].replace("VLSFO,1250.5", "MGO,60"))
    assert counts(imported(content)) == (1, 1, 1)
    assert rejected(imported(content)) == {4: "repeated_id"}
    [letter] = api.all("/dead-letters")
    assert (tonnes(api), letter["timesSeen"]) == ({"123": Decimal("1250.5")}, 2)


def use_batches_of(records, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_RECORDS", records)
    monkeypatch.setattr("ingestion.channels.files.reading._PORTION_SIZE", 1)


def test_an_interrupted_import_can_be_run_again(api, monkeypatch):
    def interrupt(report, share):
        raise OperationalError

    use_batches_of(1, monkeypatch)
    with pytest.raises(OperationalError):
        files.import_file(io.BytesIO(CLEAN.encode()), "trades", "supplier", files.Options(), interrupt)
    stored = len(api.all("/events"))
    assert 0 < stored < 3
    assert counts(imported(CLEAN)) == (3 - stored, stored, 0)
    assert len(api.all("/events")) == 3


def test_a_replayed_row_keeps_what_its_column_settled(api):
    imported(CLEAN.replace("2026-08-01", "01/08/2026").replace("2026-08-13", "13/08/2026").replace("SGSIN", "?"))
    [letter] = api.all("/dead-letters")
    assert api.post(f"/dead-letters/{letter['id']}/replay", {"patch": {"port": "SGSIN"}}).status < 300
    assert api.all("/trades", port="SGSIN")[0]["payload"]["tradedAtUtc"].startswith("2026-08-01")


def test_a_corrected_copy_closes_the_letter_of_a_spoilt_cell(api):
    imported(CLEAN.replace("Skagen Marine Fuels", "#REF!"))
    imported(CLEAN)
    assert [letter["state"] for letter in api.all("/dead-letters")] == ["resolved"]


def test_a_new_column_is_recorded_once(db):
    imported(CLEAN)
    for note in "ab":
        imported(lines(HEADER + ",Barge", *(f"{row},{note}" for row in ROWS)))
    assert list(Drift.objects.values_list("field", "change")) == [("Barge", "appeared")]


def test_a_dry_run_stores_nothing_and_counts_as_the_import_does(db):
    imported(CLEAN)
    content = lines(HEADER + ",Barge", *CORRECTED.splitlines()[1:], "B,1")
    before = stored_rows()
    report = tried(content)
    assert stored_rows() == before
    assert (report["mapping"]["quantityMt"], report["unusedFields"]) == (["Quantity (MT)"], ["Barge"])
    assert {place for cause in report["failures"] for place in cause["at"]} == {"row 5"}
    assert counts(report) == counts(imported(content)) == (1, 2, 1)


def test_the_command_names_rejected_rows_and_exits_with_0(command, tmp_path):
    (path := tmp_path / "[b]august.csv").write_text(CLEAN.replace("9241061", "9241062"), "utf-8")
    ran = command("import_file", path, "--source", " Supplier")
    assert ran.status == 0
    assert "invalid_imo row 3" in " ".join(ran.output.split())
    assert ran.output.endswith("[b]august.csv: 2 accepted, 0 duplicate, 1 rejected, 0 failed, 0 skipped.\n")
    assert counts(command("import_file", path, "--source", "supplier", "--json").json) == (0, 2, 1)


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("absent.csv", [], "No such file"),
        (".", [], "Is a directory"),
        ("ships.csv", [], "lacks tradeReference"),
        ("ships.csv", ["--timezone", "Mars/Olympus"], "not a time zone"),
        ("ships.csv", ["--encoding", "zip"], "not an encoding"),
        ("ships.csv", ["--source", "a b"], "cannot name a source"),
    ],
)
@pytest.mark.first_start
def test_a_mistake_gives_one_message(command, tmp_path, name, flags, message):
    (tmp_path / "ships.csv").write_text("IMO,Name\n9074729,Ane\n")
    ran = command("import_file", tmp_path / name, "--source", "supplier", *flags)
    assert (ran.status, ran.output, message in ran.error) == (1, "", True)


def test_an_upload_is_the_body_or_the_file_of_a_form(api):
    tried = api.post("/ingest/file?sourceSystem=Supplier&dryRun=true", form(), FORM).data
    assert (tried["file"], counts(tried), len(tried["trades"]), tonnes(api)) == ("august.csv", (3, 0, 0), 3, {})
    reply = api.post("/ingest/file?sourceSystem=supplier", CLEAN.encode(), {"Content-Type": "text/csv"})
    assert (reply.status, counts(reply.data)) == (200, (3, 0, 0))
    assert {event["channel"] for event in api.all("/events")} == {"File"}
    assert counts(api.post("/ingest/file?sourceSystem=supplier", form(), FORM).data) == (0, 3, 0)


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("query", "body", "headers", "status", "code"),
    [
        ("", form(), FORM, 400, "invalid_request"),
        ("sourceSystem=a&dry_run=true", form(), FORM, 400, "invalid_request"),
        ("sourceSystem=a&dryRun", form(), FORM, 400, "invalid_request"),
        ("sourceSystem=a&timezone=../x", form(), FORM, 400, "invalid_request"),
        ("sourceSystem=a", form(dryRun="true"), FORM, 400, "invalid_request"),
        ("sourceSystem=a", form(), {"Content-Type": "multipart/form-data"}, 400, "invalid_request"),
        ("sourceSystem=a", form()[:-40], FORM, 400, "invalid_request"),
        ("sourceSystem=a", form(), FORM | {"X-Api-Key": None}, 401, "api_key_missing"),
        ("sourceSystem=a", b"", {}, 400, "empty_file"),
        ("sourceSystem=a", b"a,b\n1,2\n", {}, 422, "missing_columns"),
        ("sourceSystem=a", b"%PDF-1.7", {}, 415, "unsupported_format"),
        ("sourceSystem=a", b"x" * 1001, {}, 413, "body_too_large"),
        ("sourceSystem=a", form("x" * 1001), FORM, 413, "body_too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_stores_nothing(api, monkeypatch, query, body, headers, status, code):
    monkeypatch.setattr(files, "MAX_UPLOAD_BYTES", 1000)
    reply = api.post(f"/ingest/file?{query}", body, headers)
    assert (reply.status, reply.error["code"], tonnes(api)) == (status, code, {})


def test_the_report_tells_new_trades_from_changes_and_duplicates_that_differ(db):
    def details(content):
        report = imported(content)
        return [report[name] for name in ("new", "amended", "cancelled", "differing")], report["differences"]

    assert details(CLEAN) == ([3, 0, 0, 0], [])
    assert details(lines(f"{HEADER},status", f"{ROWS[0].replace('1250.5', '9')},ok", f"{ROWS[1]},void")) == (
        [0, 1, 1, 0],
        [],
    )
    numbers, (difference,) = details(CLEAN)
    assert (numbers, difference["code"], difference["at"]) == ([0, 0, 0, 2], "superseded", ["row 2", "row 3"])


def test_the_preview_of_a_known_file_shows_what_is_stored(db):
    content = lines(HEADER, ROWS[0].replace("1250.5", "1.250").replace("612.25", "612"))
    imported(content, decimal=".")

    preview = imported(content, decimal=",", dry_run=True)

    assert Decimal(preview["trades"][0]["payload"]["quantityMt"]) == Decimal("1.25")
    assert [each["code"] for each in preview["differences"]] == ["read_differently"]


@pytest.mark.parametrize("setting", ["", 'id = ["Deal ID", "Fuel Grade"]'])
@pytest.mark.parametrize("content", [CLEAN, lines(HEADER, *reversed(ROWS))])
def test_a_mistyped_source_is_refused_unless_it_is_confirmed(api, configure, setting, content):
    configure(f"[sources.supplier]\n{setting}")
    imported(CLEAN, source="supplier")
    upload = partial(api.post, body=content.encode(), headers={"Content-Type": "text/csv"})

    refused = upload("/ingest/file?sourceSystem=suplier")

    assert (refused.status, refused.verdict, len(api.all("/events"))) == (422, "new_source", 3)
    assert "the source supplier already has" in refused.content.decode()
    assert upload("/ingest/file?sourceSystem=suplier&newSource=true").data["accepted"] == 3


def test_a_known_trade_is_found_in_any_batch_and_an_id_alone_is_no_match(db, monkeypatch):
    use_batches_of(1, monkeypatch)
    imported(lines(HEADER, ROWS[0]), source="supplier")

    with pytest.raises(files.FileRefused, match="source supplier already has trades"):
        imported(lines(HEADER, *reversed(ROWS)), source="suplier")
    assert counts(imported(CORRECTED, source="another")) == (3, 0, 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_import_prints_exactly_what_it_committed(api, command, monkeypatch, tmp_path, number):
    def interrupted_after_its_commit(*arguments, **options):
        results = accept(*arguments, **options)
        signal.raise_signal(number)
        return results

    use_batches_of(2, monkeypatch)
    monkeypatch.setattr(importing, "accept", interrupted_after_its_commit)
    (tmp_path / "august.csv").write_text(CLEAN)

    status, output, _ = command("import_file", tmp_path / "august.csv", "--source", "supplier", "--json")

    report = json.loads(output)
    assert (status, report["accepted"], report["interrupted"], len(api.all("/events"))) == (130, 2, True, 2)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_file_prepared_in_another_process_gives_the_same_report_and_events(api, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_RECORDS", 1)
    good = [json.dumps(trade(tradeReference=f"D-{number}", quantityMt=number + 0.5)).encode() for number in range(150)]
    content = b"\n".join([*good, b"", b"{broken", *hostile_lines(random.Random(1), 200), *good[:9], b"", b"", b""])

    def outcome(source, **ahead):
        report = files.import_file(io.BytesIO(content), "a.jsonl", source, files.Options(new_source=True), **ahead)
        return report.to_json(), sorted(str(each["payload"]) for each in api.all("/events", sourceSystem=source))

    report, events = outcome("here")
    assert (report["accepted"] > 150, report["duplicate"] >= 9, report["skipped"] >= 3) == (True, True, True)
    assert outcome("there", ahead=forked) == (report, events)

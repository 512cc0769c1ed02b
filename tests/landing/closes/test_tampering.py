"""Each change to a pack, or to a stored close, is caught and named."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard
from django.db import transaction
from msgspec.structs import replace

from bunkerflow.audit.models import AuditEntry
from bunkerflow.audit.tlog import notes
from landing.closes import drafting, store
from landing.closes.models import ClosedFile
from landing.closes.pack import checking, contents
from landing.models import LandedEvent
from tests.landing.closes.support import figures, stem, unpacked
from tests.landing.deals.desk import OTHER_SHIP, note


@pytest.fixture
def packs(books):
    """August's files and September's."""
    books.desk.tell(*stem("A"), *stem("S", "2026-09-10"), *stem("T", "2026-09-25"))
    august = unpacked(books.close("2026-08"))
    books.desk.tell(note("stray", tradeReference=None, vesselImo=OTHER_SHIP, quantityMt=10))
    books.desk.decide("link", books.desk.deals()["AbAnAs"], "barge", "stray")
    return august, unpacked(books.close("2026-09"))


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.only_on("sqlite")
def test_each_file_changed_removed_doubled_reordered_or_rolled_back_is_named(books, packs):
    august, files = packs
    assert books.verify(books.repacked(dict(reversed(files.items()))))[0] == 0
    assert len(files) == 10

    for name, content in files.items():
        reordered = b"".join(reversed(content.splitlines(keepends=True)))
        for other in {flipped(content, len(content) // 2), content + b"\n", content[:-1], reordered, august[name]} - {
            content
        }:
            assert name in books.refusal(files | {name: other})
        assert f"{name} is missing" in books.refusal({key: each for key, each in files.items() if key != name})
        assert name in books.refusal([*files.items(), (name, content)])
    for name in ("notes.txt", "../deals.csv", "/deals.csv", "folder/"):
        assert name in books.refusal(files | {name: b""})


@pytest.mark.only_on("sqlite")
def test_no_byte_of_the_seal_can_change_whichever_key_is_trusted(books):
    files = unpacked(books.close("2026-08"))
    seal = files["seal.json"]
    ends = [at - 1 for at, byte in enumerate(seal) if byte == ord("=")]  # where base64 has bits to spare

    for key in books.verifier_keys():
        trusted = [notes.Verifier.parse(key)]
        checking.verify(lambda name, _: files[name], trusted)
        for at in [*range(0, len(seal), 101), *ends]:
            with pytest.raises(contents.Unsound, match=r"seal\.json"):
                checking.verify(
                    lambda name, _, at=at: flipped(seal, at) if name == "seal.json" else files[name], trusted
                )
    stranger = str(notes.Signer("bunkerflow/other", bytes(64)).verifiers[0])
    assert "none of the trusted keys" in books.verify(books.repacked(files), key=stranger)[2]


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("deals.jsonl", b"306000.00", b"306001.00"),
        ("totals.csv", b"306000.00", b"306001.00"),
        ("deals.csv", b"306000.00", b"306001.00"),
        ("events.jsonl", b"612", b"613"),
    ],
)
def test_false_figures_fail_even_under_a_true_signature(books, monkeypatch, name, old, new):
    def forge(*arguments):
        record, files = draw_up(*arguments)
        files[name] = files[name].replace(old, new)
        manifest = json.loads(files["manifest.json"])
        manifest["files"][name] = contents.Listed.of(files[name])
        files["manifest.json"] = contents.as_json(manifest)
        return replace(record, manifest_sha256=contents.Listed.of(files["manifest.json"]).sha256), files

    draw_up = drafting.draw_up
    monkeypatch.setattr(drafting, "draw_up", forge)
    books.desk.tell(*stem("A"))
    assert books.try_close("2026-08")[0] == 0

    status, _, error = books.verify(books.folder / "2026-08.zip")
    assert (status, name in error) == (1, True), error


@pytest.mark.only_on("sqlite")
def test_what_is_no_pack_or_too_large_is_refused_unread(books):
    files = unpacked(pack := books.close("2026-08"))

    assert "longer than" in books.refusal(files | {"events.jsonl": bytes(2**21)})
    assert "longer than" in books.refusal(files | {"seal.json": bytes(2**21)})
    assert "seal.json" in books.refusal(files | {"seal.json": b'{"x":' + b"[" * 100_000})
    assert "too many files" in books.refusal({f"{at:0200}": b"" for at in range(1500)})
    for content in (b"", b"text", pack.read_bytes()[:-30]):
        pack.write_bytes(content)
        assert "cannot be unpacked" in books.verify(pack)[2]
    os.truncate(pack, 2**30 + 1)
    assert "1 GiB" in books.verify(pack)[2]


@pytest.mark.only_on("sqlite")
def test_an_encrypted_pack_opens_for_its_reader_alone_and_needs_no_installation(books):
    books.desk.tell(*stem("A"))
    mine, other, pack = (books.folder / name for name in ("mine", "other", "2026-08.zip"))
    public_key = books.command("reader_key", "--out", mine)[1]
    books.command("reader_key", "--out", other)
    assert (books.command("reader_key", "--out", mine)[0], mine.stat().st_mode & 0o777) == (1, 0o600)
    for wrong in (public_key[:-9], mine, ""):
        assert "--encrypt-to" in books.try_close("2026-08", "--encrypt-to", wrong)[2]
    assert books.api.all("/closes") == []
    assert [books.try_close("2026-08", "--encrypt-to", public_key)[0] for _ in range(2)] == [0, 0]

    (empty := books.folder / "empty").mkdir()
    command = [
        sys.executable,
        Path(__file__).parents[3] / "manage.py",
        "verify_pack",
        pack,
        "--key",
        books.verifier_keys()[0],
    ]
    ran = subprocess.run([*command, "--identity", mine, "--json"], cwd=empty, env={"HOME": empty}, capture_output=True)
    assert (json.loads(ran.stdout)["closed"], list(empty.iterdir())) == (figures(1, 500), [])
    saved = [books.verify(pack, "--identity", mine, "--out", empty / "plain.zip")[0] for _ in range(2)]
    assert (saved, books.verify(empty / "plain.zip")[0]) == ([0, 1], 0)
    assert "--identity" in books.verify(pack)[2]
    assert "another identity" in books.verify(pack, "--identity", other)[2]
    for at, content in ((at, pack.read_bytes()) for at in (40, 200, -2)):
        (books.folder / "changed").write_bytes(flipped(content, at))
        assert "has been changed" in books.verify(books.folder / "changed", "--identity", mine)[2]


def test_each_change_to_a_stored_close_is_named(books, packs):
    august = ClosedFile.objects.filter(month="2026-08")
    deals, act = august.filter(name="deals.jsonl"), AuditEntry.objects.filter(subject="month 2026-08")
    edits = [
        ("deals.jsonl has been changed", lambda: deals.update(content=zstandard.compress(b""))),
        ("deals.jsonl cannot be read", lambda: deals.update(content=b"not compressed")),
        ("deals.jsonl is missing", deals.delete),
        ("'more' was added", lambda: ClosedFile.objects.create(month="2026-08", name="more", content=b"")),
        (
            "manifest.json",
            lambda: august.filter(name="manifest.json").update(content=zstandard.compress(packs[1]["manifest.json"])),
        ),
        ("manifest.json is missing", august.delete),
        ("does not follow", act.delete),
        ("does not follow", lambda: act.update(id=AuditEntry.objects.latest("id").pk + 1)),
        ("no act", AuditEntry.objects.filter(subject="month 2026-09").delete),
    ]

    for cause, edit in edits:
        with transaction.atomic():
            edit()
            with pytest.raises(store.Damaged, match=cause):
                store.books(store.closes().values())
            transaction.set_rollback(True)
    august.filter(name="close.xlsx").update(content=zstandard.compress(b"other"))
    status, printed, _ = books.command("audit", "verify")
    assert (status, "2026-08 is damaged. close.xlsx has been changed" in printed) == (1, True)
    act.update(after=act.get().after.replace("306000.00", "1.00"))
    assert books.api.get("/closes/2026-08").error["code"] == "close_damaged"
    assert "2026-08 is damaged" in books.try_close("2026-08")[2]
    assert "2026-08 is damaged" in books.try_close("2026-10")[2]


def test_a_close_that_was_erased_cannot_be_made_anew(books):
    books.close("2026-08").unlink()
    ClosedFile.objects.all().delete()
    store.acts().delete()

    assert "not as the audit log has it" in books.try_close("2026-08")[2]


def test_a_close_takes_the_sealed_events_and_not_the_stored_ones(books):
    books.desk.tell(*stem("A"))
    books.command("audit", "checkpoint")
    LandedEvent.objects.update(quantity_mt=1)
    books.close("2026-08")

    assert books.standing("2026-08")["closed"] == figures(1, 500)

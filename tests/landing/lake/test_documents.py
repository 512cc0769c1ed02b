"""Documents from their files to the dataset beside the lake, and back from it."""

import shutil
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from ingestion.models import Batch, Revision
from landing.lake import layout, storage
from landing.models import LakeDate, LakeTie, LandedEvent, Landing

FILES = {
    "barge": """Delivery notes, August

BDN No;IMO;Port;Grade;Sulphur;Quantity;Delivered at
10451;9074729;SGSIN;RMG 380;0,47;988,5;03/08/2026
10452;9074729;SGSIN;MGO;0,08;79;13/08/2026
Total;;;;;1067,5;
""",
    "erp": """InvoiceNo,Line,Deal ID,Side,Customer,IMO,Port,Product,Qty,Price,Net amount,Gross amount,Trade date
7,1,ST-1,S,Nordic,9074729,SGSIN,VLSFO,988,612,"604,656","604,656",2026-08-03
8,1,ST-1,S,Nordic,9074729,SGSIN,VLSFO,-8,612,"(4,896.00)",-4896,2026-08-03
7,2,ST-1,S,Nordic,,,Barging,,,"1,500",1500,2026-08-03
Total,,,,,,,,980,,"601,260",,
""",
}
SOURCES = """
[sources.barge]
document = "delivery"
id = "BDN No"
[sources.erp]
document = "invoice"
id = ["InvoiceNo", "Line"]
"""
PART = "dt=2026-08-03/part-00000.parquet"


@pytest.fixture
def beside(api, command, configure, tmp_path):
    configure(SOURCES)
    api.push(tradedAtUtc="2026-08-03")
    for source, text in FILES.items():
        (path := tmp_path / f"{source}.csv").write_text(text)
        assert command("import_file", str(path), "--source", source).status == 0
    assert not DeadLetter.objects.exists()
    return Path(storage.location_beside("documents"))


def rows(folder):
    return sorted(ds.dataset(folder).to_table().to_pylist(), key=lambda row: row["EventId"])


def test_each_document_has_one_row_beside_the_lake(beside, command, settings):
    lake, found = ds.dataset(settings.BUNKERFLOW_LAKE), rows(beside)
    assert lake.schema.equals(layout.SCHEMA)
    documents = [row["EventId"] for row in rows(settings.BUNKERFLOW_LAKE) if row["SchemaVersion"] == 2]
    assert [row["EventId"] for row in found] == documents
    assert {row["AmountUsd"] for row in found} == {None, 604656, -4896, 1500}
    assert {row["SulphurPercent"] for row in found} == {None, Decimal("0.47"), Decimal("0.08")}
    assert not beside.stat().st_mode & ~Path(settings.BUNKERFLOW_LAKE).stat().st_mode
    assert command("reconcile").status == 0


def _rewritten(change):
    return lambda beside: pq.write_table(change(pq.read_table(beside / PART, partitioning=None)), beside / PART)


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda beside: (beside / PART).write_bytes(b"junk"),
        lambda beside: shutil.copy(beside / PART, beside / PART.replace("00000", "00007")),
        _rewritten(lambda table: pa.concat_tables([table, table[:1]])),
        _rewritten(lambda table: table.set_column(2, "Side", pa.array(["buy"] * len(table)))),
        lambda _: LandedEvent.objects.filter(side="sell").update(amount_usd=1),
    ],
)
def test_damage_is_found_and_repaired(beside, command, damage):
    before = rows(beside)
    OutboxEntry.objects.all().delete()
    Batch.objects.update(raw_records=b"")
    damage(beside)
    assert command("reconcile").status == 1
    assert command("reconcile", "--repair").status == 0
    assert rows(beside) == before
    assert LandedEvent.objects.filter(amount_usd=1500).count() == 1


def test_documents_are_taken_back_after_a_restore(beside, command):
    before, events = rows(beside), [row.to_event() for row in LandedEvent.objects.order_by("pk")]
    for model in (LandedEvent, Landing, LakeDate, LakeTie, Revision, Batch, OutboxEntry):
        model.objects.all().delete()
    assert command("reconcile", "--repair").status == 0
    assert [row.to_event() for row in LandedEvent.objects.order_by("pk")] == events
    assert rows(beside) == before

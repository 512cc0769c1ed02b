import io
import json
from contextlib import closing
from decimal import Decimal

from django.apps import apps
from rich.console import Console

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.parsing import parse_record
from ingestion.pipeline.preview.dry_run import Preview
from ingestion.pipeline.repeated_ids import RepeatedIds
from ingestion.pipeline.results import Counts
from tests.support.trades import trade


def records(*trades):
    return [parse_record("erp", jsontext.dumps(fields), f"row {row}") for row, fields in enumerate(trades, 1)]


def preview_of(*trades):
    with closing(Preview("erp", Channel.BATCH)) as preview:
        for record in records(*trades):
            preview.add([record])
    return preview


def stored_rows():
    return {model: list(model.objects.values_list()) for model in apps.get_models()}


def test_a_dry_run_counts_as_the_real_run_does_and_stores_nothing(db):
    ingest(records(trade(tradeReference="known", sourceVersion="5")), Channel.BATCH, "earlier")
    trades = [
        trade(),
        trade(),
        trade(quantityMt="5"),
        trade(tradeReference="known", sourceVersion="7"),
        trade(tradeReference="known", sourceVersion="6", quantityMt="6"),
        trade(tradeReference="known", sourceVersion="8", quantityMt="8"),
        trade(tradeReference="known", sourceVersion="8", quantityMt="9"),
        trade(tradeReference="bad", port="?"),
    ]
    before = stored_rows()
    preview = preview_of(*trades)
    assert stored_rows() == before

    with closing(RepeatedIds()) as sightings:
        real = Counts().add(ingest(records(*trades), Channel.BATCH, "now", repeats=sightings))
    assert preview.counts == real == Counts(accepted=2, duplicate=3, rejected=3)


def test_a_dry_run_shows_the_mapping_the_trades_and_the_causes(db, configure):
    configure("""
        [sources.erp]
        id = ["Doc", "Line"]
        fields = { quantityMt = "Menge", vesselImo = "$.ship.imo" }
        defaults = { counterparty = "Skagen" }
    """)
    own = {"Doc": "7", "Menge": "850,5", "qty": "3", "ship": {"imo": "9074729", "name": "Ane"}}
    base = trade(quantityMt=None, vesselImo=None, counterparty=None, **own)
    preview = preview_of(base | {"Line": "1"}, *(base | {"Line": line, "product": "tar"} for line in "23"))
    shown = json.loads(jsontext.dumps(preview.to_json()), parse_float=Decimal)

    assert shown["mapping"] == {
        **{field: [field] for field in ["tradeReference", "port", "product", "priceUsdPerMt", "tradedAtUtc"]},
        "vesselImo": ["$.ship.imo"],
        "quantityMt": ["Menge"],
        "counterparty": ["(default)"],
        "sourceRecordId": ["Doc", "Line"],
    }
    assert shown["unusedFields"] == ["qty", "ship.name"]
    [first] = shown["trades"]
    assert (first["sourceRecordId"], first["payload"]["quantityMt"]) == ("7|1", Decimal("850.5"))
    [cause] = shown["failures"]
    assert (cause["code"], cause["count"], cause["at"]) == ("unknown_product", 2, ["row 2", "row 3"])


def test_a_senders_text_stays_text_in_a_terminal(db):
    console = Console(file=io.StringIO(), width=200)
    console.print(preview_of(trade(counterparty="[/bold] :ship:", **{"\x1b[2Jnote": "x"})))
    assert "1000 600 [/bold] :ship:" in " ".join(console.file.getvalue().split())
    assert "Unused fields: \\x1b[2Jnote" in console.file.getvalue()

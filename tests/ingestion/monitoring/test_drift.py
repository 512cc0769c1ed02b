from itertools import count

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from ingestion.models import Drift, KnownFields
from ingestion.monitoring import drift, source_status
from ingestion.pipeline import storing
from ingestion.pipeline.accept import candidates
from ingestion.pipeline.parsing import parse_record
from tests.support.trades import trade

pytestmark = pytest.mark.usefixtures("db")

_numbers = count()


def rows(how_many, **changes):
    return [trade(tradeReference=f"T-{next(_numbers)}", **changes) for _ in range(how_many)]


def prepared(records, source="erp"):
    return candidates(parse_record(source, jsontext.dumps(record), "test") for record in records)


def observe(*batches, channel=Channel.BATCH):
    for records in batches:
        with transaction.atomic():
            storing.field_names(prepared(records), channel, "test")


def noticed():
    return list(Drift.objects.order_by("id").values_list("field", "change"))


def test_a_renamed_field_is_recorded_logged_and_counted_once(api, caplog):
    observe(rows(3), rows(5, quantityMt=None, Menge="5"), rows(5, quantityMt=None, Menge="5"))

    assert noticed() == [("Menge", "appeared"), ("quantityMt", "disappeared")]
    assert [line.msg["field"] for line in caplog.records] == ["Menge", "quantityMt"]
    assert api.metric('bunkerflow_source_drift_total{source="erp"}') == 2
    assert source_status.of_all_sources()[0].unacknowledged_drift == 2
    assert drift.acknowledge(Drift.objects.all()) == 2
    assert not drift.unacknowledged()


def test_a_change_is_noticed_across_batches_of_one():
    observe(*([record] for record in rows(3) + rows(2, broker="x")))
    assert noticed() == []
    observe(rows(1, broker="x"))
    assert noticed() == [("broker", "appeared")]


def test_a_change_back_is_a_change():
    observe(rows(3, broker="x"), rows(3), rows(3, broker="x"))
    assert noticed() == [("broker", "disappeared"), ("broker", "appeared")]


def test_a_new_field_on_only_the_newest_records_appears_once():
    observe(rows(3), rows(3, broker="x") + rows(9), rows(3, broker="x"), rows(9))
    assert noticed() == [("broker", "appeared")]


def test_a_new_field_on_scattered_records_appears_once():
    observe(rows(3), *(rows(1, discount="5") + rows(4) for _ in range(9)))
    assert noticed() == [("discount", "appeared")]


def test_made_up_names_neither_pile_up_nor_hide_a_change():
    observe(rows(3), [rows(1, **{f"x{n}-{m}": "" for m in range(100)})[0] for n in range(50)], rows(3, broker="x"))
    assert noticed() == [("broker", "appeared")]
    assert KnownFields.objects.get().state.count('"x') <= 2000


@pytest.mark.parametrize(
    "batches",
    [
        pytest.param([rows(2) + rows(1, note="x"), rows(9), rows(9, note="x"), rows(9)], id="optional from the start"),
        pytest.param([rows(3, note="x"), rows(9) + rows(1, note="x"), rows(9)], id="found to be optional"),
        pytest.param([rows(3), rows(1, note="x") + rows(9) + rows(1, note="x")], id="two odd records"),
        pytest.param([rows(3), [{"dealId": f"T-{n}", "status": "void"} for n in range(9)]], id="cancellations"),
        pytest.param([rows(3), *[rows(1, port=None, odd="x")] * 9], id="one odd record, again and again"),
        pytest.param([rows(3), [dict(reversed(record.items())) for record in rows(9)]], id="another order"),
    ],
)
def test_it_does_not_cry_wolf(batches):
    observe(*batches)
    assert noticed() == []


def test_an_odd_record_does_not_hide_a_later_change():
    observe(rows(3), rows(1, port=None) + rows(1), rows(3, port=None))
    assert noticed() == [("port", "disappeared")]


def test_each_channel_has_its_own_names():
    observe(rows(3))
    observe(rows(3, broker="x"), rows(3, broker="x"), channel=Channel.API)
    observe(rows(3))
    assert noticed() == []


def test_nested_names_count_where_the_source_maps_paths(configure):
    configure('sources.erp.fields.vesselImo = "$.ship.imo"')
    observe(rows(3, ship={"imo": "9074729"}), rows(3, ship={"number": "9074729"}))
    assert noticed() == [("ship.number", "appeared"), ("ship.imo", "disappeared")]


def test_any_name_can_be_stored():
    observe(rows(3), rows(3, **{"a\0b": "", "\ud800": "", "x" * 5000: ""}))
    assert [field for field, _ in noticed()] == ["'\\ud800'", "'a\\x00b'", f"'{'x' * 60}…'"]


def test_the_number_of_queries_does_not_grow_with_the_sources():
    def queries(**changes):
        sent = [(f"source-{number}", jsontext.dumps(row)) for number in range(20) for row in rows(3, **changes)]
        batch = candidates(parse_record(source, raw, "test") for source, raw in sent)
        with transaction.atomic(), CaptureQueriesContext(connection) as captured:
            storing.field_names(batch, Channel.API, "test")
        return len(captured)

    assert [queries(), queries(), queries(broker="x"), queries(broker="x")] == [2, 1, 4, 1]

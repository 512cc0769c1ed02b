"""Record ids, and the placeholders that name nothing."""

import pytest

from bunkerflow.contract.jsontext import Number
from ingestion.pipeline.records import RawRecord, Replay
from ingestion.values import identity
from ingestion.values.codes import BadValue
from tests.ingestion.values.reading import NOW, prepared, read
from tests.support.trades import BASE


def test_record_ids():
    composite = 'id = ["Doc", "Line"]'
    assert read().record_id == "T-1"
    assert read(source_record_id=Number("1.50")).record_id == "1.50"
    assert read('id = "Doc"', Doc="a|b").record_id == "a|b"
    assert read(composite, Doc="a|b", Line="c").record_id == r"a\|b|c"
    assert read(composite, Doc="a", Line="b|c").record_id == r"a|b\|c"
    assert read(composite, Doc="a\\", Line="b").record_id == r"a\\|b"
    assert [(each.field, each.code) for each in read(composite, Doc="a").problems] == [("sourceRecordId", "required")]


@pytest.mark.parametrize(
    "word", ["NULL", "n/a", "#N/A", "\\N", "-do-", '"', "〃", "T.B.A.", "--", "?", "Same as above"]
)
@pytest.mark.parametrize("field", ["counterparty", "tradeReference", "sourceRecordId"])
def test_a_placeholder_is_a_missing_value(field, word):
    assert [(problem.field, problem.code) for problem in read(**{field: word}).problems] == [(field, "required")]


@pytest.mark.parametrize("result", ["0", "FALSE", "True"])
def test_a_formulas_idle_result_is_no_counterparty(result):
    assert [(each.field, each.code) for each in read(counterparty=result).problems] == [("counterparty", "required")]


def test_a_placeholder_is_no_id_in_an_envelope_or_as_a_part_but_a_stored_one_can_be_cancelled():
    assert prepared(RawRecord("s", BASE, b"{}", record_id="NULL")).problems[0].code == "required"
    assert read('id = ["Doc", "Line"]', Doc="NULL", Line="1").problems[0].code == "required"
    assert read('id = ["Region", "Doc"]', Region="NA", Doc="1").record_id == "NA|1"
    assert not prepared(RawRecord("s", {"status": "void"}, b"{}", record_id="NULL", replay=Replay(NOW))).problems


def test_a_sources_name_is_trimmed_and_lower_cased():
    assert identity.source_name(" ERP.eu_2-a ") == "erp.eu_2-a"


@pytest.mark.parametrize(
    ("reader", "value", "code"),
    [
        *[(identity.source_name, junk, "invalid_source") for junk in ("my erp", "x" * 65, True)],
        (identity.source_name, " ", "required"),
        (identity.record_id, " ", "required"),
        (identity.counterparty, "0", "required"),
    ],
)
def test_what_names_nothing_is_refused(reader, value, code):
    with pytest.raises(BadValue) as refused:
        reader(value)
    assert refused.value.code == code

"""Numbers as people in any country write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bunkerflow.contract.jsontext import Number
from tests.ingestion.values.reading import read, value_or_code


@pytest.mark.parametrize(
    ("written", "source", "expected"),
    [
        ("1'250.5", "", "1250.5"),
        ("1\u202f250,500", "", "1250.5"),
        ("1 250", "", "1250"),
        ("0,500", "", "0.5"),
        (",5", "", "0.5"),
        ("+12", "", "12"),
        ("1250,500", "", "1250.5"),
        ("100,000", "", "100"),
        ("99,999", "", "ambiguous_number"),
        ("1,250-", "", "ambiguous_number"),
        ("1,250,000", "", "out_of_range"),
        ("\u22125", "", "out_of_range"),
        ("0.0005", "", "out_of_range"),
        ("0.0015", "", "0.002"),
        ("0.0025", "", "0.002"),
        ("20000.0005", "", "20000"),
        ("20000.0006", "", "out_of_range"),
        (Number("1.250"), 'decimal = ","', "1.25"),
        (Number("1.25E3"), "", "1250"),
        (Number("1e999999"), "", "out_of_range"),
        (Number("0e999999"), "", "out_of_range"),
        (Number("1e99999999999999999999"), "", "invalid_number"),
        ("1.250,5", 'decimal = "."', "invalid_number"),
        ("0.500", 'decimal = ","', "invalid_number"),
        ("12,50", 'decimal = "."', "invalid_number"),
        *[
            (junk, "", "invalid_number")
            for junk in ("1_000", "١٢٣", "1e3", "Infinity", "12 50", "1,25.5", "1 250.000,5")
        ],
        *[
            (junk, "", "invalid_number")
            for junk in ("-", ".", "-5-", "850 MT approx", "500-600 MT", "$850", "0x10", True, [1], {"a": 1})
        ],
        *[(written, "", "500") for written in ("500 M/T", "500mt", "500 M.T.", "MT 500", "500 tonnes", "500 000 KG")],
        *[(written, "", "1250") for written in ("1.250,-", "1'250.\u2013", "1.25E+03", "1,25E+03")],
        ("15.000 kg", "", "ambiguous_number"),
        *[(written, "", "unsupported_unit") for written in ("500 bbl", "500 tons", "500 m3")],
        ("1" * 201, "", "invalid_text"),
        ("  ", "", "required"),
    ],
)
def test_quantities(written, source, expected):
    assert value_or_code(read(source, quantityMt=written), "quantity_mt") == expected


@given(
    amount=st.decimals("0.001", "20000", places=3),
    mark=st.sampled_from(".,"),
    grouper=st.sampled_from(["", "other", " ", "'", "\xa0"]),
    trim=st.booleans(),
)
def test_any_amount_in_a_declared_format_reads_back_exactly(amount, mark, grouper, trim):
    grouper = {".": ",", ",": "."}[mark] if grouper == "other" else grouper
    written = f"{amount.normalize() if trim else amount:,f}".translate({ord(","): grouper, ord("."): mark})
    assert read(f'decimal = "{mark}"', quantityMt=written).payload.quantity_mt == amount


@given(amount=st.decimals("0.001", "20000", places=3), mark=st.sampled_from(".,"), grouped=st.booleans())
def test_an_undeclared_amount_is_read_right_or_called_ambiguous(amount, mark, grouped):
    other = {".": ",", ",": "."}[mark]
    written = f"{amount.normalize():,f}".translate({ord(","): other if grouped else "", ord("."): mark})
    assert value_or_code(read(quantityMt=written), "quantity_mt") in (f"{amount.normalize():f}", "ambiguous_number")

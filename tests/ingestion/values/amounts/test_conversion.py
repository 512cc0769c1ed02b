"""Units and currencies."""

from decimal import Decimal

import pytest

from ingestion.pipeline.records import RawRecord, Replay
from ingestion.values.amounts import conversion
from ingestion.values.codes import BadValue
from tests.ingestion.values.reading import NOW, prepared, read, value_or_code
from tests.support.trades import trade


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"quantityMt": "850.500", "unit": "kg"}, "ambiguous_number"),
        ({"unit": "TO"}, "1000"),
        ({"unit": "m³", "density": "0,991"}, "989.9"),
        ({"unit": "CBM", "density": "1.010"}, "1008.9"),
        ({"unit": "m3", "density": "2"}, "1998.9"),
        ({"unit": "m3", "density": "300"}, "298.9"),
        *[({"unit": "m3", "density": density}, "out_of_range") for density in ("0", "15", "0.299", "2001")],
        ({"unit": "m3", "density": "heavy"}, "invalid_number"),
        ({"unit": "bbl", "quantityMt": "lots"}, "unsupported_unit invalid_number"),
        ({"unit": "kg", "quantityMt": "15000 KG"}, "15"),
        ({"quantityMt": "1000 m3", "density": "991"}, "989.9"),
        ({"unit": "kg", "quantityMt": "500 MT"}, "unsupported_unit"),
        ({"quantityMt": None, "Quantity": "12000", "Unit of Measure Code": "KG"}, "12"),
        ({"quantityMt": None, "Quantity (MT)": "569.34", "Unit": "m3", "Density": "0.95"}, "569.34"),
        ({"quantityMt": "569.34", "quantity": "600", "unit": "m3", "density": "0.95"}, "569.34"),
        ({"unit": "ton"}, "unsupported_unit"),
    ],
)
def test_units(changes, expected):
    assert value_or_code(read(**changes), "quantity_mt") == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"priceUsdPerMt": "612.250"}, "612.25"),
        ({"priceUsdPerMt": "1,050"}, "ambiguous_number"),
        ({"currency": "usd", "fxRateToUsd": "2"}, "600"),
        ({"currency": "EUR", "fxRateToUsd": "1.100"}, "660"),
        ({"currency": "JPY", "fxRateToUsd": "0.0067", "priceUsdPerMt": "120.500"}, "ambiguous_number"),
        ({"currency": "JPY", "fxRateToUsd": "0.0067", "priceUsdPerMt": "91500"}, "613.05"),
        *[
            ({"priceUsdPerMt": written}, "612.25")
            for written in ("612.25 pmt", "USD 612.25", "$612.25/MT", "612,25 US$ per tonne", "USD 612.25 PMT")
        ],
        ({"priceUsdPerMt": "USD 612,-"}, "612"),
        ({"priceUsdPerMt": "€500", "fxRateToUsd": "1.1"}, "550"),
        ({"priceUsdPerMt": "€500"}, "unsupported_currency"),
        ({"priceUsdPerMt": "$600", "currency": "SGD", "fxRateToUsd": "0.7"}, "unsupported_currency"),
        ({"priceUsdPerMt": "82.5 USD/BBL"}, "unsupported_unit"),
        ({"currency": "USD/BBL", "fxRateToUsd": "1.1"}, "unsupported_unit"),
        ({"currency": "EUR", "fxRateToUsd": "1.000"}, "unsupported_currency"),
        ({"priceUsdPerMt": "9.99"}, "out_of_range"),
        ({"priceUsdPerMt": "10"}, "10"),
        ({"priceUsdPerMt": None, "Price": "500", "WAERS": "EUR", "fxRateToUsd": "1.1"}, "550"),
        ({"priceUsdPerMt": None, "Price": "500", "Price (USD/MT)": "551", "ccy": "EUR", "fxRateToUsd": "1.1"}, "551"),
        ({"currency": "EUR", "fxRateToUsd": "0"}, "out_of_range"),
    ],
)
def test_prices(changes, expected):
    assert value_or_code(read(**changes), "price_usd_per_mt") == expected


@pytest.mark.parametrize(
    ("sent", "patch", "tonnes"),
    [
        ({"Quantity": "lots", "MEINS": "KG"}, {"quantityMt": "5000"}, 5),
        ({"Quantity": "lots", "Unit": "KG"}, {"Quantity (MT)": "5000"}, 5000),
        ({"Quantity (MT)": "lots", "Unit": "KG"}, {"quantityMt": "5000"}, 5000),
        ({"Quantity": "5000", "Measure": "KG"}, {"unit": "kg"}, 5),
    ],
)
def test_a_patched_amount_keeps_the_measure_that_its_record_gave_it(sent, patch, tonnes):
    record = RawRecord("s", trade(quantityMt=None, **sent), b"{}", replay=Replay(NOW, patch))
    assert prepared(record).payload.quantity_mt == tonnes


def test_a_declared_mark_binds_a_density_and_a_rate():
    assert conversion.read_rate("1,100", ".") == 1100
    with pytest.raises(BadValue, match='not a number with this source\'s decimal = ","'):
        conversion.tonnes_per_cubic_metre("0.991", ",")


@pytest.mark.parametrize(
    ("reader", "written"), [(conversion.read_rate, "0"), (conversion.tonnes_per_cubic_metre, "0.0011")]
)
def test_a_factor_that_makes_every_amount_nothing_is_refused(reader, written):
    with pytest.raises(BadValue, match=f"'{written}' is not") as refused:
        reader(written, None)
    assert refused.value.code == "out_of_range"


def test_an_amount_is_ambiguous_up_to_what_is_believable_for_its_field():
    with pytest.raises(BadValue, match=r"612\.5 .* or 612500"):
        conversion.read_amount("612,500", conversion.ONE, Decimal("0.01"), None, None, Decimal(1_000_000))

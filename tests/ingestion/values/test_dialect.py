"""What a source declares, and what a column settles."""

from decimal import Decimal

from ingestion.values.dialect import Dialect
from tests.ingestion.values.reading import read


def test_an_ambiguous_value_names_both_readings_and_the_setting():
    number, day = read(quantityMt="1,250", tradedAtUtc="01/08/2026").problems
    assert '1.25 (decimal = ",") or 1250 (decimal = ".")' in number.message
    assert '2026-08-01 (date_order = "dmy") or 2026-01-08 (date_order = "mdy")' in day.message


def test_what_a_column_settles_decides_only_its_ambiguous_cells():
    dialect = Dialect(settled={"quantityMt": ",", "tradedAtUtc": "dmy"})
    settled = read(dialect=dialect, quantityMt="1.250", tradedAtUtc="01/08/2026").payload
    plain = read(dialect=dialect, quantityMt="850.5", tradedAtUtc="08/13/2026").payload
    assert (settled.quantity_mt, settled.traded_at_utc.month) == (1250, 8)
    assert (plain.quantity_mt, plain.traded_at_utc.day) == (Decimal("850.5"), 13)

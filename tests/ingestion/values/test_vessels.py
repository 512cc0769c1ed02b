"""IMO ship numbers."""

from ingestion.values import vessels
from tests.ingestion.values.reading import read, value_or_code


def test_only_one_last_digit_makes_an_imo_number():
    passing = [n for n in range(9074720, 9074730) if not read(vesselImo=f"IMO No. {n}").problems]
    assert passing == [9074729]
    assert vessels.check_digit("932148") == 3
    for junk in ("9074720", "0000000", "907472", "90747290", "９０７４７２９", "9074729.5", "OCEAN MAJESTY"):
        assert value_or_code(read(vesselImo=junk), "vessel_imo") == "invalid_imo"

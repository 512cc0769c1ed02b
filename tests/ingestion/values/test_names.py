"""Which of a record's fields is read."""

from bunkerflow.contract.jsontext import Number
from tests.ingestion.values.reading import read, value_or_code


def test_the_first_name_that_is_not_blank_wins_whatever_the_order_in_the_record():
    candidate = read(vesselImo=" ", **{"Vessel": "OCEAN MAJESTY", "IMO_no.": "9321483"})
    assert candidate.payload.vessel_imo == "9321483"
    assert read(priceUsdPerMt=None, **{"Price ($/MT)": "70"}).payload.price_usd_per_mt == 70


def test_a_configured_field_retires_its_usual_names():
    source = 'fields = { quantityMt = "Menge", vesselImo = "$.ship.imo" }\ndefaults = { unit = "kg" }'
    payload = read(source, quantityMt=None, qty="5", Menge="7000", ship={"imo": Number("9321483")}).payload
    assert (payload.quantity_mt, payload.vessel_imo) == (7, "9321483")
    assert value_or_code(read(source, quantityMt=None, qty="5"), "quantity_mt") == "required"

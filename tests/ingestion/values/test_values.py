"""The record rules, on the pure part of the pipeline."""

import json
import tomllib
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bunkerflow.contract.jsontext import Number
from ingestion.config import Config, port_list
from ingestion.pipeline.batches import Records
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.parsing import parse_record
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.records import RawRecord, Replay
from ingestion.values import names, vessels
from ingestion.values.dialect import Dialect
from tests.support.trades import BASE, trade

NOW = datetime(2026, 12, 1, tzinfo=UTC)


def prepared(record, source="", rules=""):
    config = Config.model_validate(tomllib.loads(f"[rules]\n{rules}\n[sources.s]\n{source}", parse_float=Decimal))
    rulebook = Rulebook(config.rules, port_list(), {}, NOW)
    [candidate] = prepare(Records([record]), config, rulebook)
    return candidate


def read(source="", rules="", dialect=None, **changes):
    return prepared(RawRecord("s", trade(**changes), b"{}", dialect=dialect), source, rules)


def value_or_code(candidate, attribute):
    if candidate.problems:
        return " ".join(problem.code for problem in candidate.problems)
    value = getattr(candidate.payload, attribute)
    return (
        value.isoformat()
        if isinstance(value, datetime)
        else f"{value.normalize():f}"
        if type(value) is Decimal
        else value
    )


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
        *[(written, "", "1250") for written in ("1.250,-", "1'250.\u2013", "1.25E+03")],
        ("15.000 kg", "", "ambiguous_number"),
        *[(written, "", "unsupported_unit") for written in ("500 bbl", "500 tons", "500 m3")],
        ("1" * 201, "", "invalid_text"),
        ("  ", "", "required"),
    ],
)
def test_quantities(written, source, expected):
    assert value_or_code(read(source, quantityMt=written), "quantity_mt") == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"quantityMt": "850.500", "unit": "kg"}, "ambiguous_number"),
        ({"unit": "TO"}, "1000"),
        ({"unit": "m³", "density": "0,991"}, "989.9"),
        ({"unit": "CBM", "density": "1.010"}, "1008.9"),
        ({"unit": "m3", "density": "0"}, "out_of_range"),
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


@pytest.mark.parametrize(
    ("written", "source", "expected"),
    [
        *[
            (spelling, "", "2026-08-01T08:30:00+00:00")
            for spelling in (
                *["2026-08-01 08:30", "2026-08-01t08:30z", "2026-08-01 08:30:00 UTC", "2026-08-01T10:30+0200"],
                *["20260801T083000Z", "20260801083000", "Sat, 01 Aug 2026 08:30:00 GMT", "1 Aug 2026 8:30 AM"],
                *["01.08.2026 08.30", "1785573000", "1785573000000", "/Date(1785573000000+0200)/"],
                *["2026/08/01 03:30:00 -05:00", "August 1, 2026 08:30", "2026-08-01 10:30:00+02"],
                *["Sat, 01 Aug 2026 04:30:00 EDT", "2026-08-01T06:30:00\u221202:00", "2026-213T08:30Z"],
            )
        ],
        *[
            (spelling, 'timezone = "Pacific/Auckland"', "2026-08-01T00:00:00+00:00")
            for spelling in ("1 Aug 2026", "01-Aug-26", "1.8.2026", Number("20260801"), "2026-W31-6")
        ],
        (Number("20260801.0"), "", "2026-08-01T00:00:00+00:00"),
        (Number("1785573000123.5"), "", "2026-08-01T08:30:00.123500+00:00"),
        *[(junk, "", "invalid_timestamp") for junk in ("2026-366", "2026-000", "2026-08-01 08:30 CST")],
        ("2026-07-31T24:00:00Z", "", "2026-08-01T00:00:00+00:00"),
        ("8/13/2026 12:05 AM", "", "2026-08-13T00:05:00+00:00"),
        ("8/13/26 12:05 PM", "", "2026-08-13T12:05:00+00:00"),
        ("05/05/2026", "", "2026-05-05T00:00:00+00:00"),
        ("01-08-2026", "", "ambiguous_date"),
        ("26/08/01", "", "ambiguous_date"),
        ("01/08/26", 'date_order = "mdy"', "2026-01-08T00:00:00+00:00"),
        ("01.08.2026", 'date_order = "mdy"', "2026-08-01T00:00:00+00:00"),
        ("13/08/2026", 'date_order = "mdy"', "invalid_timestamp"),
        ("2026-12-01T00:05:00Z", "", "2026-12-01T00:05:00+00:00"),
        ("2026-12-01T00:05:01Z", "", "future_timestamp"),
        ("1999-12-31T23:59:59Z", "", "out_of_range"),
        ("0001-01-01T00:00:00+05:00", "", "out_of_range"),
        *[
            (junk, "", "invalid_timestamp")
            for junk in ("2026-02-30", "2026-08-01+02:00", "2026-08", "46235", "today", "2026-08-01 25:00", True)
        ],
    ],
)
def test_times(written, source, expected):
    assert value_or_code(read(source, tradedAtUtc=written), "traded_at_utc") == expected


@pytest.mark.parametrize("field", ["tradedAtUtc", "sourceVersion"])
def test_a_local_time_that_happens_twice_is_rejected_with_both_offsets(field):
    [problem] = read('timezone = "Europe/Amsterdam"', **{field: "2026-10-25 02:30"}).problems
    assert (problem.field, problem.code) == (field, "ambiguous_date")
    assert "2026-10-25T02:30:00+02:00 or 2026-10-25T02:30:00+01:00" in problem.message


@pytest.mark.parametrize(
    ("day", "clock", "expected"),
    [
        *[
            ("2026-08-13", clock, "2026-08-13T06:30:00+00:00")
            for clock in ("14:30", "2:30 PM", "1430", "143000", "14h30", "PT14H30M00S", "0.604166667", "06:30Z")
        ],
        *[
            (day, "14:30:00", "2026-08-13T06:30:00+00:00")
            for day in ("13/08/2026", "2026-08-13T00:00:00", "/Date(1786579200000)/")
        ],
        ("2026-08-13", "1899-12-30T14:30:00", "2026-08-13T06:30:00+00:00"),
        ("2026-08-13", "2026-08-13 14:30", "2026-08-13T06:30:00+00:00"),
        ("2026-08-13T09:00:00Z", "14:30", "2026-08-13T09:00:00+00:00"),
        ("8/13/2026 12:00 AM", "14:30", "2026-08-13T06:30:00+00:00"),
        ("2026-08-13", "2026-08-20T10:00:00Z", "2026-08-13T00:00:00+00:00"),
        ("2026-08-13", "n/a", "2026-08-13T00:00:00+00:00"),
        ("2026-08-13", "25:00", "invalid_timestamp"),
    ],
)
def test_a_time_of_day_in_a_field_of_its_own_completes_the_date(day, clock, expected):
    candidate = read('timezone = "Asia/Singapore"', tradedAtUtc=day, **{"Trade Time": clock})
    assert value_or_code(candidate, "traded_at_utc") == expected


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


def test_only_one_last_digit_makes_an_imo_number():
    passing = [n for n in range(9074720, 9074730) if not read(vesselImo=f"IMO No. {n}").problems]
    assert passing == [9074729]
    assert vessels.check_digit("932148") == 3
    for junk in ("0000000", "907472", "90747290", "９０７４７２９", "9074729.5", "OCEAN MAJESTY"):
        assert value_or_code(read(vesselImo=junk), "vessel_imo") == "invalid_imo"


@pytest.mark.parametrize(
    ("name", "likely"),
    [
        *[("Singapore", "SGSIN"), ("TOKYO", "JPTYO"), ("genoa", "ITGOA"), ("Aqaba", "JOAQB"), ("Göteborg", "SEGOT")],
        *[("Palma", "ESPMI"), ("BATAM", "IDBTM"), ("Vizag", "INVTZ"), ("AQABA", "JOAQB"), ("Las Palmas", "ESLPA")],
        *[("Fujairah Anchorage", "AEFJR"), ("Port of Houston", "USHOU"), ("Rotterdm", "NLRTM")],
    ],
)
def test_a_ports_name_is_rejected_with_its_code(name, likely):
    [problem] = read(port=name).problems
    assert problem.code == "invalid_locode"
    assert likely in problem.message


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("nawvb", "NAWVB"),
        ("NL\xa0RTM", "NLRTM"),
        *[(written, "SGSIN") for written in ("SG-SIN", "Singapore (SGSIN)", "SGSIN - Singapore", "Singapore, SG SIN")],
        *[(written, "invalid_locode") for written in ("Rotterdam (SGSIN)", "SGSIN/MYPKG")],
        *[(written, "unknown_port") for written in ("India", "Total", "SGSNI")],
        ("AQ ABA", "AQABA"),
        ("SGS1N", "invalid_locode"),
        ("XXSIN", "invalid_locode"),
        ("ſgſin", "invalid_locode"),
    ],
)
def test_ports(written, expected):
    assert value_or_code(read(port=written), "port") == expected


def test_an_unlisted_code_is_rejected_with_the_nearest_until_it_is_added():
    assert "Did you mean SGSIN (Singapore)" in read(port="SGSNI").problems[0].message
    assert read(rules='extra_ports = ["dkzz9"]', port="DK ZZ9").payload.port == "DKZZ9"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *[
            (spelling, "VLSFO")
            for spelling in ("VLSFO 0,50% S", "vlsfo-0.5", "VLSFO (max 0.5%)", "Very Low Sulfur Fuel Oil")
        ],
        *[(spelling, "LSMGO") for spelling in ("MGO 0.10%", "DMALS0.1", "LS MGO")],
        *[(spelling, "HSFO") for spelling in ("ifo180", "HSFO 380 cSt", "380 CST HSFO", "RMG380S3.5")],
        *[(spelling, "VLSFO") for spelling in ("Marine Fuel 0.5%", "IFO 380 0.5%", "RMG 380 ISO 8217:2017 0.50% max")],
        *[(spelling, "ULSFO") for spelling in ("ULSFO RMD 80", "80ULS", "RMD 80 0,1%", "ULSLFO2020")],
        *[(spelling, "HSFO") for spelling in ("RMG380-2010-3.5", "RMK 500 3.5%", "HFO 3%")],
        *[(spelling, "LSMGO") for spelling in ("DMA 2017 0.10%", "MGO 10ppm", "ULSMGO2020")],
        *[(spelling, "MGO") for spelling in ("DMA : 2010", "DMZ", "Marine Gas Oil 0.5%")],
        *[(spelling, "unknown_product") for spelling in ("380LS", "LSFO", "0.5%", "HSFO 0.5%", "MGO 380", "VLSFO B10")],
        ("Methanol", "METHANOL"),
        ("B-24", "B24"),
        *[(spelling, "unknown_product") for spelling in ("380", "HFO", "RMK 500", "VLSFO 3.5%", "B10")],
        *[(spelling, "unknown_product") for spelling in ("MGO >0.1%", "B2.4", "VLSFO/MGO", "LPG")],
    ],
)
def test_grades(written, expected):
    assert value_or_code(read(product=written), "product") == expected


def test_ranges_and_grades_can_be_configured():
    rules = 'max_quantity_mt = 50000\ngrades = ["MGO", "b50"]\ngrade_spellings = { "Bio 50" = "B50" }'
    payload = read(rules=rules, quantityMt="45000", product="bio50").payload
    assert (payload.quantity_mt, payload.product) == (45000, "B50")
    assert value_or_code(read(rules=rules), "product") == "unknown_product"


@pytest.mark.parametrize("junk", ["a\0b", "a\x1f", "\x85", "a\ud800", "\ufffdr\ufffd", "x" * 201, ["a"]])
@pytest.mark.parametrize("field", ["counterparty", "tradeReference"])
def test_bad_text_is_rejected_once(field, junk):
    assert [(problem.field, problem.code) for problem in read(**{field: junk}).problems] == [(field, "invalid_text")]


def test_a_line_break_is_a_space_in_a_name_and_a_fault_in_an_id():
    assert read(counterparty="Kestrel Fuels \r\n Pte\tLtd\n").payload.counterparty == "Kestrel Fuels Pte Ltd"
    assert value_or_code(read(tradeReference="T\n1"), "trade_reference") == "invalid_text"


@pytest.mark.parametrize(
    "word", ["NULL", "n/a", "#N/A", "\\N", "-do-", '"', "〃", "T.B.A.", "--", "?", "Same as above"]
)
@pytest.mark.parametrize("field", ["counterparty", "tradeReference", "sourceRecordId"])
def test_a_placeholder_is_a_missing_value(field, word):
    assert [(problem.field, problem.code) for problem in read(**{field: word}).problems] == [(field, "required")]


def test_a_placeholder_is_no_id_in_an_envelope_or_as_a_part_but_a_stored_one_can_be_cancelled():
    assert prepared(RawRecord("s", BASE, b"{}", record_id="NULL")).problems[0].code == "required"
    assert read('id = ["Doc", "Line"]', Doc="NULL", Line="1").problems[0].code == "required"
    assert read('id = ["Region", "Doc"]', Region="NA", Doc="1").record_id == "NA|1"
    assert not prepared(RawRecord("s", {"status": "void"}, b"{}", record_id="NULL", replay=Replay(NOW))).problems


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


def test_the_first_name_that_is_not_blank_wins_whatever_the_order_in_the_record():
    candidate = read(vesselImo=" ", **{"Vessel": "OCEAN MAJESTY", "IMO_no.": "9321483"})
    assert candidate.payload.vessel_imo == "9321483"
    assert read(priceUsdPerMt=None, **{"Price ($/MT)": "70"}).payload.price_usd_per_mt == 70


def test_a_configured_field_retires_its_usual_names():
    source = 'fields = { quantityMt = "Menge", vesselImo = "$.ship.imo" }\ndefaults = { unit = "kg" }'
    payload = read(source, quantityMt=None, qty="5", Menge="7000", ship={"imo": Number("9321483")}).payload
    assert (payload.quantity_mt, payload.vessel_imo) == (7, "9321483")
    assert value_or_code(read(source, quantityMt=None, qty="5"), "quantity_mt") == "required"


def test_record_ids():
    composite = 'id = ["Doc", "Line"]'
    assert read().record_id == "T-1"
    assert read(source_record_id=Number("1.50")).record_id == "1.50"
    assert read(composite, Doc="a|b", Line="c").record_id == r"a\|b|c"
    assert read(composite, Doc="a", Line="b|c").record_id == r"a|b\|c"
    assert read(composite, Doc="a\\", Line="b").record_id == r"a\\|b"
    assert [problem.field for problem in read(composite, Doc="a").problems] == ["sourceRecordId"]


def test_statuses():
    assert (read(status="VOID", quantityMt="lots").payload, read(status="VOID", quantityMt="lots").problems) == (
        None,
        (),
    )
    assert read(status="Confirmed").payload == read(status="NULL").payload == read().payload
    for word in ("storniert", "Draft", "Lost", "Enquiry", "Reversed", False):
        assert value_or_code(read(status=word), "port") == "unknown_status"
    assert read('cancelled_statuses = ["Storniert"]', status="storniert").problems == ()
    assert read('cancelled_statuses = ["true"]', status=True).payload is None
    assert read('live_statuses = ["A"]', status="a").payload


def test_versions():
    assert read(sourceVersion="010").version == 10
    assert read(LastModified="2026-08-01T10:00:00+02:00").version == datetime(2026, 8, 1, 8, tzinfo=UTC)
    assert read(updated_at=(NOW + timedelta(days=9)).isoformat()).problems == ()
    assert [problem.field for problem in read(sourceVersion="v2").problems] == ["sourceVersion"]


any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("0123456789.,-/:TZ+ eE"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(list(names.FIELDS)), any_json, max_size=4))
def test_no_value_makes_the_pipeline_raise_or_say_something_unstorable(changes):
    candidate = prepared(parse_record("s", json.dumps(BASE | changes).encode(), "test"))
    assert candidate.problems or candidate.record_id
    assert all(problem.message.isprintable() for problem in candidate.problems)


@pytest.mark.parametrize(
    "name",
    [
        "Ærø Bunkerstation",
        "SÃO SEBASTIÃO",
        "Müller & Söhne",
        "Ålesund Olje",
        "Gdańsk Bunkier",
        "O\u2019Neil",
        "Газпром",
        "中国船燃",
        "JOSÉ\u2019S CAFÉ™",
    ],
)
def test_utf8_that_was_read_as_windows_1252_is_broken_unicode(name):
    assert value_or_code(read(counterparty=name), "counterparty") == name
    assert value_or_code(read(counterparty=name.encode().decode("cp1252")), "counterparty") == "invalid_text"

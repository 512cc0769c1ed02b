"""Moments, and the source versions that may be one."""

from datetime import UTC, date, datetime, timedelta

import pytest

from bunkerflow.contract.jsontext import Number
from ingestion.values import times
from ingestion.values.dialect import Dialect
from tests.ingestion.values.reading import NOW, read, value_or_code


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
        ("8/13/26 1:05:09.25 pm", "", "2026-08-13T13:05:09.250000+00:00"),
        ("2026-08-01 14:00:07,1234567+05:30", "", "2026-08-01T08:30:07.123456+00:00"),
        *[(f"8/13/26 {hour}:05 PM", "", "invalid_timestamp") for hour in (0, 13)],
        ("2026-03-29 02:30", 'timezone = "Europe/Amsterdam"', "invalid_timestamp"),
        ("2026-213", 'date_order = "dmy"', "2026-08-01T00:00:00+00:00"),
        ("9999-999", "", "invalid_timestamp"),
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
        *[("2026-08-13", clock, "2026-08-13T06:30:00+00:00") for clock in ("PT14H30M", "0,604166667")],
        *[
            (f"2026-08-13 {own}", "14:30", f"2026-08-12T16:{utc}+00:00")
            for own, utc in [("00:05", "05:00"), ("00:00:05", "00:05")]
        ],
        *[
            (day, "14:30:00", "2026-08-13T06:30:00+00:00")
            for day in ("13/08/2026", "2026-08-13T00:00:00", "/Date(1786579200000)/")
        ],
        ("2026-08-13", "1899-12-30T14:30:00", "2026-08-13T06:30:00+00:00"),
        ("2026-08-13", "2026-08-13 14:30", "2026-08-13T06:30:00+00:00"),
        ("2026-08-13T09:00:00Z", "14:30", "2026-08-13T09:00:00+00:00"),
        *[(f"8/13/2026 12:00 {half}", "14:30", "2026-08-13T06:30:00+00:00") for half in ("AM", "am")],
        ("2026-08-13", "2026-08-20T10:00:00Z", "2026-08-13T00:00:00+00:00"),
        ("2026-08-13", "n/a", "2026-08-13T00:00:00+00:00"),
        ("2026-08-13", "25:00", "invalid_timestamp"),
        ("2026-08-13", True, "invalid_timestamp"),
        (True, "14:30", "invalid_timestamp"),
    ],
)
def test_a_time_of_day_in_a_field_of_its_own_completes_the_date(day, clock, expected):
    candidate = read('timezone = "Asia/Singapore"', tradedAtUtc=day, **{"Trade Time": clock})
    assert value_or_code(candidate, "traded_at_utc") == expected


def test_versions():
    assert read(sourceVersion="010").version == 10
    assert read(LastModified="2026-08-01T10:00:00+02:00").version == datetime(2026, 8, 1, 8, tzinfo=UTC)
    assert read(updated_at=(NOW + timedelta(days=9)).isoformat()).problems == ()
    for junk in ("v2", True):
        [problem] = read(sourceVersion=junk).problems
        assert (problem.field, problem.code) == ("sourceVersion", "invalid_timestamp")
    assert "a whole number or a time" in read(sourceVersion="v2").problems[0].message


@pytest.mark.parametrize(
    ("day", "clock", "hour"),
    [
        ("01/08/2026", "14:30", 14),
        ("01/08/2026", "n/a", 0),
        ("01/08/2026 09:00", "14:30", 9),
        ("01/08/2026", "2026-08-20", 0),
    ],
)
def test_a_columns_order_of_dates_holds_beside_a_time_of_day(day, clock, hour):
    moment = times.read_trade_time(day, clock, Dialect(settled={"tradedAtUtc": "dmy"}))
    assert (moment.date(), moment.hour) == (date(2026, 8, 1), hour)


def test_a_cursor_takes_the_earlier_of_a_time_that_happens_twice():
    dialect = Dialect(timezone="Europe/Amsterdam", settled={"changed": "dmy"})
    assert times.read_version("25/10/2026 02:30", "changed", dialect, or_earlier=True) == datetime(
        2026, 10, 25, 0, 30, tzinfo=UTC
    )
    assert times.read_version("01/08/2026", "changed", dialect) == datetime(2026, 8, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "dialect", "day"),
    [
        ("2026-08-01T02:00:00+08:00", Dialect(), "2026-08-01"),
        ("2026-10-25 02:30", Dialect(timezone="Europe/Amsterdam"), "2026-10-25"),
        ("01/08/2026", Dialect(date_order="mdy"), "2026-01-08"),
        ("01/08/2026", Dialect(settled={"deliveryDate": "dmy"}), "2026-08-01"),
        ("/Date(1786579200000)/", Dialect(timezone="America/Chicago"), "2026-08-13"),
        ("/Date(1786550400000)/", Dialect(timezone="Asia/Singapore"), "2026-08-13"),
    ],
)
def test_a_calendar_date_is_never_shifted_to_another_day(written, dialect, day):
    assert times.read_day(written, "deliveryDate", dialect).isoformat() == day

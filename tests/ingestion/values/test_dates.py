"""The calendar day in a written date."""

from datetime import date

import pytest

from ingestion.values import dates


@pytest.mark.parametrize(("written", "year"), [("1.8.68", 2068), ("1.8.69", 1969)])
def test_a_year_of_two_digits_is_between_1969_and_2068(written, year):
    assert dates.read_date(written, None, None) == date(year, 8, 1)


def test_a_short_year_comes_first_only_if_its_column_shows_that():
    assert dates.read_date("26/08/01", None, "ymd") == date(2026, 8, 1)
    assert dates.read_date("45/08/01", None, None) is None


def test_a_day_that_its_year_lacks_has_no_reading():
    assert dates.readings("2026-366") == dates.readings("9999-999") == {}

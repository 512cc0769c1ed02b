"""One sheet in each format but .xlsx. LibreOffice 7.4 saved the .xls and the .ods, and SheetJS 0.18 the .xlsb.

Its rows hold: an id padded by its format, a quantity formatted in kg, a price formatted in euros, #N/A for a currency,
a struck-out id, a quantity shown in thousands, two rows with one merged quantity, two with one merged price, and a
supplier of which one word is struck out. SheetJS saves no fonts, so nothing is struck out in its file.
"""

from pathlib import Path

import pytest

from tests.ingestion.channels.files.making import column, refusal, rejected, tried

pytestmark = [pytest.mark.usefixtures("db"), pytest.mark.only_on("sqlite")]

SAVED = Path(__file__).with_name("saved")
FORMATS = ["xls", "ods", "xlsb"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_formats_errors_and_merged_cells_count_in_every_kind_of_workbook(suffix):
    report = tried((SAVED / f"looks.{suffix}").read_bytes())
    spoilt = [5, 7, 9] if suffix == "xlsb" else [5, 6, 7, 9, 12]
    assert rejected(report) == {3: "unused_field", 4: "unused_field"} | dict.fromkeys(spoilt, "invalid_cell")
    assert column(report, "tradeReference")[0] == "0004500123"
    assert column(report, "priceUsdPerMt").count(600) == 2


@pytest.mark.parametrize("suffix", FORMATS)
def test_one_that_is_cut_off_is_refused(suffix):
    assert refusal((SAVED / f"looks.{suffix}").read_bytes()[:3000]).code == "unreadable_workbook"

"""Grades and their spellings."""

from decimal import Decimal

import pytest

from ingestion.values.grades import GradeList
from tests.ingestion.values.reading import read, value_or_code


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


@pytest.mark.parametrize(
    ("written", "sulphur", "grade"),
    [
        *[("RMG 380", *each) for each in [("0.10", "ULSFO"), ("0.50", "VLSFO"), ("0.51", "HSFO"), ("5", "HSFO")]],
        ("IFO 380", "0.47", "VLSFO"),
        ("VLSFO", "0.51", "VLSFO"),
        ("IFO 180", "0.47", "HSFO"),
    ],
)
def test_sulphur_settles_only_a_grade_that_neither_its_name_nor_the_configuration_does(written, sulphur, grade):
    grades = GradeList(["ULSFO", "VLSFO", "HSFO"], {"IFO 180": "HSFO"})
    assert grades.grade(written, Decimal(sulphur)) == grade


@pytest.mark.parametrize("written", ["blend 0,50% S", "BLEND-0.5", "Blend 0.5 max", "eco2.00", "e co 2"])
def test_a_configured_spelling_holds_whatever_its_marks_zeros_and_filler(written):
    assert GradeList(["VLSFO"], {"Blend 0.5": "VLSFO", "Eco 2": "VLSFO"}).grade(written) == "VLSFO"

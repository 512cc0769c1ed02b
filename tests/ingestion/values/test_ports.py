"""Ports' codes and names."""

import pytest

from tests.ingestion.values.reading import read, value_or_code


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

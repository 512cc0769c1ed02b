"""Ports' codes and names."""

import pytest

from ingestion.values import ports
from ingestion.values.codes import BadValue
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
        *[
            (written, "SGSIN")
            for written in ("SG-SIN", "SG\u2013SIN", "Singapore (SGSIN)", "SGSIN - Singapore", "Singapore, SG SIN")
        ],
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


@pytest.fixture
def few():
    return ports.PortList([("SGSIN", "Singapore"), ("SGSIA", "A"), ("SESIB", "B"), ("SGISB", "C"), ("DKFRC", "D")])


def test_the_nearest_codes_are_one_slip_away_with_the_countrys_hub_first(few):
    with pytest.raises(BadValue, match=r"mean SGSIN \(Singapore\), SGISB \(C\), SGSIA \(A\), SESIB \(B\)\? If"):
        few.code("SGSIB")


def test_a_code_beside_a_name_must_be_listed_or_added(few):
    assert few.code("Quay (DKZZ9)", ["DKZZ9"]) == "DKZZ9"
    with pytest.raises(BadValue, match=r"as in SGSIN\.$"):
        few.code("Quay (DKZZ9)")


def test_a_well_formed_code_needs_a_listed_country_but_no_listed_port(few):
    assert few.well_formed("dk-zz9") == "DKZZ9"
    for junk in ("XXSIN", "SGS1N", "ſgſin"):
        with pytest.raises(BadValue, match="not a UN/LOCODE") as refused:
            few.well_formed(junk)
        assert refused.value.code == "invalid_locode"


def test_a_list_is_read_by_its_header_and_without_its_broken_rows(tmp_path):
    path = tmp_path / "ports.csv"
    path.write_text("LOCATION,Name, Country \nzz9,Tårs,dk\nSIN,Short\n,Heading,SG\n", encoding="utf-8-sig")
    with pytest.raises(BadValue, match=r"mean DKZZ9 \(Tårs\)\?"):
        ports.load(path).code("Tårs")
    with pytest.raises(BadValue, match="not a UN/LOCODE"):
        ports.load(path).code("SGSIN")


@pytest.mark.parametrize(
    ("text", "reason"), [("", "lacks the columns country, location, name"), ("country,location,name", "lists no port")]
)
def test_a_list_without_ports_is_refused(tmp_path, text, reason):
    (tmp_path / "ports.csv").write_text(text)
    with pytest.raises(ValueError, match=reason):
        ports.load(tmp_path / "ports.csv")

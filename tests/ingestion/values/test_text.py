"""Text that can and cannot be stored."""

import pytest

from tests.ingestion.values.reading import read, value_or_code


@pytest.mark.parametrize("junk", ["a\0b", "a\x1f", "\x85", "a\ud800", "\ufffdr\ufffd", "x" * 201, ["a"]])
@pytest.mark.parametrize("field", ["counterparty", "tradeReference"])
def test_bad_text_is_rejected_once(field, junk):
    assert [(problem.field, problem.code) for problem in read(**{field: junk}).problems] == [(field, "invalid_text")]


def test_a_line_break_is_a_space_in_a_name_and_a_fault_in_an_id():
    assert read(counterparty="Kestrel Fuels \r\n Pte\tLtd\n").payload.counterparty == "Kestrel Fuels Pte Ltd"
    assert value_or_code(read(tradeReference="T\n1"), "trade_reference") == "invalid_text"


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

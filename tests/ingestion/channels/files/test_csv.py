import csv
import io
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingestion.channels import files
from tests.ingestion.channels.files.making import (
    CELLS,
    CLEAN,
    HEADER,
    ROWS,
    TITLES,
    TRADES,
    column,
    counts,
    lines,
    refusal,
    rejected,
    skipped,
    trades,
    tried,
)

pytestmark = [pytest.mark.usefixtures("db"), pytest.mark.only_on("sqlite")]

DANISH = lines(
    HEADER.replace(",", ";"),
    "0004500123;9074729;SGSIN;VLSFO;1.250,5;612,25;Skagen Marine Fuels;01-08-2026",
    "0004500124;9241061;DKFRC;MGO;85;815;Ærø Bunkerstation;13-08-2026",
    "0004500125;9321483;NLRTM;HSFO;980,25;506,5;Müller, Söhne & Co;02-08-2026",
)
SAME = {
    "danish excel": DANISH.replace("\n", "\r\n").encode("cp1252"),
    "separator line": "sep=;\n" + DANISH,
    "title in brackets": "[Confidential]\n" + CLEAN,
    "no last line end": CLEAN.strip(),
    "dos end of file": CLEAN + "\x1a",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": lines(HEADER, *(row + "," for row in ROWS)),
    "short rows": lines(HEADER + ",Notes", *ROWS),
    "spaces around quotes": CLEAN.replace(',"Müller, Söhne & Co",', ', "Müller, Söhne & Co" ,'),
    "ids as formulas": lines(HEADER, *(f'="{row[:10]}"{row[10:]}' for row in ROWS)),
    "notes over two lines": lines(HEADER + ",Notes", *(row + ',"a, b\nc"' for row in ROWS)),
    "json in a cell": lines(HEADER + ",Notes", *(row + ',{"a": 1}' for row in ROWS)),
    "labelled amounts": CLEAN.replace("1250.5,612.25", '"1,250.5 MT",$612.25').replace(",815,", ",815 USD/mt,"),
    "scientific": CLEAN.replace("1250.5", "1.2505E+03"),
    "day numbers": CLEAN.replace("2026-08-01", "46235"),
    "vessels in thousands": CLEAN.replace("9074729", '"9,074,729"').replace("9241061", "9.241.061"),
    "two files joined": lines(HEADER, ROWS[0], "\ufeff" + HEADER, *ROWS[1:]),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_same_trades(content):
    report = tried(content)
    assert (trades(report), rejected(report)) == (TRADES, {})


@settings(max_examples=60)
@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(".,"),
    day=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%d/%m/%y", "%b %d, %Y"]),
    order=st.permutations(range(8)),
    above=st.lists(st.sampled_from([[], ["Bunkers, August; 2026"], ["Exported", "2026-09-01"]]), max_size=3),
)
def test_any_mix_of_habits_gives_the_same_trades(separator, encoding, line_end, quoting, mark, day, order, above):
    rows = [[*row[:4], *(str(x).replace(".", mark) for x in row[4:6]), row[6], f"{row[7]:{day}}"] for row in CELLS]
    table = [TITLES, *rows, [""] * 8, ["Total", "", "", "", f"2315{mark}75", "", "", ""]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*above, *([row[index] for index in order] for row in table)])
    report = tried(text.getvalue().encode(encoding))
    assert (trades(report), rejected(report), report["skipped"]) == (TRADES, {}, len(above) + 2)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.sampled_from([*'",;\n\r\0{[# ', "\udcff"])), max_size=6))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(damage):
    text = CLEAN
    for at, character in damage:
        text = text[:at] + character + text[at:]
    try:
        report = tried(text.encode("utf-8", "surrogateescape"))
    except files.FileRefused:
        return
    assert sum(counts(report)) >= 1


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",,,,,,,", "blank"),
        ("-----,-----", "blank"),
        ("Total,,,,2315.75,,,", "total"),
        (",,,Grand total:,2315.75,644.58,,", "total"),
        ("Total,27637273,,,2315.75,,,", "total"),
        ("Subtotal,,,VLSFO,1250.5,,,", "total"),
        (",,,,1250.5,,Skagen Marine Fuels Total,", "total"),
        ("Page 1 of 2", "note"),
        ("Prepared by:,Accounts", "note"),
        (HEADER, "repeated header"),
    ],
)
def test_a_row_that_cannot_be_a_trade_is_skipped_and_reported(row, reason):
    report = tried(lines(HEADER, ROWS[0], row, *ROWS[1:]))
    assert trades(report) == TRADES
    assert report["skippedRows"] == [{"reason": reason, "count": 1, "at": ["row 3"]}]


@pytest.mark.parametrize(
    "row",
    [
        "Total,9074729,SGSIN,VLSFO,5,600,Total,2026-08-01",
        "D-9,,,,500,,Total,",
        ",9074729,,,500,,Total,",
        ",,SGSIN,VLSFO,500,600,Total,",
        "TOTAL-9,,,,500,,,",
        "D-9",
        ",,,,60,815,,",
        "TBA,TBA,SGSIN,VLSFO,,,Skagen,",
        "D-9;TBA;SGSIN;VLSFO;500;600;Skagen Marine Fuels;2026-08-01",
        ",,,,,,,,D-9,9074729,SGSIN,VLSFO",
    ],
)
def test_a_row_that_might_be_a_trade_is_never_skipped(row):
    report = tried(lines(HEADER, row, *ROWS))
    assert (report["skipped"], sum(counts(report))) == (0, 4)


def test_a_trade_that_was_sorted_above_the_header_is_read():
    assert trades(tried(lines(ROWS[0], HEADER, *ROWS[1:]))) == TRADES


def test_a_row_of_units_is_skipped_and_what_it_says_holds_for_each_row(configure):
    assert skipped(tried(lines(HEADER, ",,,,[mt],USD / MT,,(UTC)", *ROWS))) == {"units": 1}
    assert rejected(tried(lines(HEADER, ",,,,t,EUR/t,,", ROWS[0]))) == {3: "invalid_cell"}
    configure('sources.supplier.defaults.unit = "kg"')
    in_kg = lines(HEADER.replace(" (MT)", ""), ",,,,kg,$,,", ROWS[0])
    assert column(tried(in_kg), "quantityMt") == [Decimal("1.25")]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([ROWS[0].replace("Skagen", '"Skagen'), *ROWS[1:]], {2: "invalid_row"}),
        ([ROWS[0] + ',"', ROWS[1] + ',"', ROWS[2]], {2: "invalid_row", 3: "invalid_row"}),
        ([ROWS[0].replace("1250.5", "1,250.5") + ",", ROWS[1] + ",", ROWS[2] + ","], {2: "invalid_row"}),
        ([ROWS[0] + "," + "x" * 300_000, *ROWS[1:]], {2: "record_too_large"}),
        ([ROWS[0].replace("0004500123", "4.50012E+11"), *ROWS[1:]], {2: "invalid_cell"}),
        ([ROWS[0].replace("Skagen Marine Fuels", "#N/A"), *ROWS[1:]], {2: "invalid_cell"}),
        ([ROWS[0].replace("612.25", "€612.25"), *ROWS[1:]], {2: "unsupported_currency"}),
        ([ROWS[0].replace("1250.5", "1250.5 bbl"), *ROWS[1:]], {2: "unsupported_unit"}),
    ],
)
def test_a_broken_row_spoils_only_itself(rows, expected):
    report = tried(lines(HEADER + ",Notes", *rows))
    assert (rejected(report), trades(report)) == (expected, TRADES[len(expected) :])


@pytest.mark.parametrize(("ending", "sound"), [(",", 0), (",", 1), (",", 3), ("", 1), ("", 3)])
def test_a_quantity_that_is_split_at_its_comma_never_lands_however_many_rows_have_one(ending, sound):
    header = "Deal ID,IMO,Port,Grade,Supplier,Trade Date,Quantity,Price,Remarks"
    tonnes = ["1,250", "2,400.5", *["500"] * sound]
    rows = [f"{n},9074729,SGSIN,VLSFO,Acme,2026-08-03,{each},612.25{ending}" for n, each in enumerate(tonnes)]
    rejections = rejected(tried(lines(header, *rows)))
    assert [rejections.get(2), rejections.get(3)] == ["invalid_row"] * 2


def test_a_small_quantity_before_its_price_and_total_is_not_split(configure):
    configure('sources.supplier.short_rows = "pad"')
    header = "Deal ID,IMO,Port,Grade,Supplier,Trade Date,Quantity,Price,Total,Remarks"
    rows = [
        f"{n},9074729,SGSIN,MGO,Acme,2026-08-03,{each}" for n, each in enumerate(["50,800,40000", "12,820,9840,urgent"])
    ]
    assert column(tried(lines(header, *rows)), "quantityMt") == [50, 12]


def test_a_last_line_that_was_cut_off_is_rejected():
    whole = lines(HEADER + ",Unit,Currency", *(row + ",kg,USD" for row in ROWS))
    assert rejected(tried(whole.removesuffix(",kg,USD\n"))) == {4: "invalid_row"}


def with_column(title, cells, extra=""):
    rows = [dict(zip(TITLES, CELLS[0], strict=True)) | {"Deal ID": n, title: cell} for n, cell in enumerate(cells)]
    return lines(";".join(TITLES) + ";Unit", *(";".join(map(str, row.values())) + f";{extra}" for row in rows))


@pytest.mark.parametrize(
    ("cells", "unit", "expected"),
    [
        (["1,250", "850,5"], "", ["1.25", "850.5"]),
        (["1,250", "850.5"], "", ["1250", "850.5"]),
        (["1.250", "2.400,75"], "", ["1250", "2400.75"]),
        (["45.250", "850.500"], "MT", ["45.25", "850.5"]),
        (["1,250 MT", "850.5 MT"], "", ["1250", "850.5"]),
        (["45.250", "850.500"], "kg", []),
        (["45.250 kg", "850.500 kg"], "", []),
        (["1,250", "2,400", "85"], "", ["85"]),
        (["1,250", "850,5", "850.5"], "", ["850.5", "850.5"]),
    ],
)
def test_a_column_settles_its_decimal_mark_when_its_other_cells_agree(cells, unit, expected):
    report = tried(with_column("Quantity (MT)", cells, unit).replace(" (MT)", ""))
    assert column(report, "quantityMt") == list(map(Decimal, expected))
    assert list(rejected(report).values()) == ["ambiguous_number"] * (len(cells) - len(expected))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/08/2026 08:30", "13/08/2026 09:00"], ["2026-08-01", "2026-08-13"]),
        (["8/1/2026", "8/13/2026"], ["2026-08-01", "2026-08-13"]),
        (["01/08/26", "13/08/26"], ["2026-08-01", "2026-08-13"]),
        (["26/08/01", "26/08/13"], []),
        (["01/08/2026", "02/08/2026"], []),
        (["01/08/2026", "13.08.2026"], ["2026-08-13"]),
        (["01/08/2026", "13/08/2026", "08/14/2026"], ["2026-08-13", "2026-08-14"]),
    ],
)
def test_a_column_settles_its_date_order_when_its_other_cells_agree(cells, expected):
    report = tried(with_column("Trade Date", cells))
    assert [moment[:10] for moment in column(report, "tradedAtUtc")] == expected
    assert list(rejected(report).values()) == ["ambiguous_date"] * (len(cells) - len(expected))


def test_the_last_row_of_a_long_file_settles_the_first():
    report = tried(with_column("Trade Date", ["01/08/2026"] * 600 + ["13/08/2026"]))
    assert (report["accepted"], column(report, "tradedAtUtc")[0][:10]) == (601, "2026-08-01")
    assert report["notes"] == ['tradedAtUtc was read with date_order = "dmy", as its other cells show.']


def test_ambiguous_cells_name_their_settings_and_what_is_declared_is_binding():
    content = lines(HEADER, 'A,9074729,SGSIN,MGO,"1,250",612,Skagen,01/08/2026')
    messages = " ".join(cause["message"] for cause in tried(content)["failures"])
    assert 'decimal = "."' in messages
    assert 'date_order = "dmy"' in messages
    [trade] = trades(tried(content, decimal=".", date_order="mdy"))
    assert (trade[4], trade[7][:10]) == (1250, "2026-01-08")
    assert rejected(tried(DANISH, date_order="mdy")) == {3: "invalid_timestamp"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["Mærsk", "Città", "KØGE", "Compañía", "€", "Tromsø", "Cádiz"])
def test_the_encoding_is_told_from_one_accent_late_in_a_file(name, encoding):
    content = lines(HEADER, *[" " * 1000] * 300, ROWS[0].replace("Skagen Marine Fuels", name))
    report = tried(content.encode(encoding))
    assert column(report, "counterparty") == [name]


def supplied_by(name):
    return lines(HEADER, ROWS[0].replace("Skagen Marine Fuels", name))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[("Лукойл", "cp1251"), ("出光興産", "shift_jis"), ("中国船舶燃料", "gbk"), ("Αιγαίον", "cp1253")],
        *((name, "cp1250") for name in ["Łódź", "Gdańsk Bunkier", "Dvořák", "Petrović", "Plzeň", "Győr", "Dąbrowa"]),
        ("Rīga", "cp1257"),
        *((name, encoding) for name in ["Société", "Müller", "Bunker Sør"] for encoding in ("mac-roman", "cp850")),
        *((name, "cp1254") for name in ["İstanbul Yakıt", "Doğan", "Arkas Petrol A.Ş."]),
    ],
)
def test_another_code_page_is_refused_until_it_is_declared(name, encoding):
    content = supplied_by(name).encode(encoding)
    error = refusal(content)
    assert error.code == "unknown_encoding"
    assert "Declare its encoding" in str(error)
    report = tried(content, encoding=encoding)
    assert (column(report, "counterparty"), report["notes"]) == ([name], [])


def test_one_odd_byte_in_utf8_spoils_only_its_row():
    report = tried(CLEAN.encode().replace(b"Skagen", b"Sk\xe6gen"))
    assert (rejected(report), trades(report)) == ({2: "invalid_text"}, TRADES[1:])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_the_declared_encoding(encoding):
    assert column(tried(supplied_by("Лукойл").encode(encoding), encoding="cp1251"), "counterparty") == ["Лукойл"]


def test_utf8_that_is_cut_off_within_a_character_is_still_utf8():
    report = tried(supplied_by("Лукойл").encode() + "4,9074729,SGSIN,MGO,5,600,Л".encode()[:-1])
    assert (column(report, "counterparty"), rejected(report)) == (["Лукойл"], {3: "invalid_row"})


def test_a_bad_byte_in_a_file_marked_as_utf8_spoils_only_its_row():
    report = tried(CLEAN.encode("utf-8-sig").replace(b"Skagen", b"Sk\xe6gen"))
    assert (rejected(report), trades(report)) == ({2: "invalid_text"}, TRADES[1:])


def test_a_file_without_a_usable_header_names_what_is_missing_and_what_was_found():
    refused = refusal("Purchases\n" + DANISH.replace("Price (USD/MT)", "Price (€)"))
    assert (refused.code, [detail.field for detail in refused.details]) == ("missing_columns", ["priceUsdPerMt"])
    assert "row 2 lacks priceUsdPerMt. It has 'Deal ID', " in str(refused)
    assert "'Price (€)'" in str(refused)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (lines(*ROWS), "missing_columns"),
        (lines("Deal ID,Status", "A,paid", "B,open"), "missing_columns"),
        (lines(HEADER + ",Supplier", *ROWS), "repeated_name"),
        (lines(HEADER, *ROWS, ",".join(reversed(TITLES))), "second_table"),
        ("", "empty_file"),
        ("\ufeff \r\n", "empty_file"),
        (b"%PDF-1.7", "unsupported_format"),
        ("<html><table>", "unsupported_format"),
    ],
)
def test_what_cannot_be_read_is_refused_whole(content, code, api):
    assert refusal(content).code == code
    assert api.all("/events") == api.all("/dead-letters") == []


@pytest.mark.parametrize("header", ["Deal ID,Status", "sourceRecordId,status"])
def test_a_list_of_cancellations_needs_no_other_columns(header):
    report = tried(lines(header, "A,Cancelled", "T-1,void", "C,open"))
    assert [trade["outcome"] for trade in report["trades"]] == ["Cancelled", "Cancelled"]
    assert list(rejected(report)) == [4]


@pytest.mark.parametrize("cell", [r'"Kestrel \"Fuels\" Ltd"', r'"Kestrel \""', '"Kestrel "Fuels" Ltd"'])
def test_a_quotation_mark_that_is_not_doubled_is_refused_by_name(cell):
    report = tried(supplied_by(cell) + lines(*ROWS[1:]))
    assert (rejected(report), trades(report)) == ({2: "invalid_row"}, TRADES[1:])
    assert '\\"' in report["failures"][0]["message"]


def test_a_row_shorter_than_its_neighbours_is_rejected_unless_its_source_pads(configure):
    content = lines(HEADER + ",Notes", ROWS[0] + ",urgent", *ROWS[1:])
    assert rejected(tried(content)) == {3: "invalid_row", 4: "invalid_row"}
    assert rejected(tried(lines(HEADER + ",Notes", ROWS[0]))) == {2: "invalid_row"}
    assert rejected(tried(lines(HEADER + ",Notes", ROWS[0] + ",", *(row + ",," for row in ROWS[1:])))) == {
        2: "invalid_row"
    }
    configure('sources.supplier.short_rows = "pad"')
    assert trades(tried(content)) == TRADES


@pytest.mark.parametrize("error", ["#N/A", "#WERT!", "#¡VALOR!", "#I/T", "Err:502", "########"])
@pytest.mark.parametrize("title", ["Unit", "Density", "Last Modified"])
def test_an_error_in_any_column_that_is_read_is_rejected(title, error):
    assert rejected(tried(lines(f"{HEADER},{title}", f"{ROWS[0]},{error}"))) == {2: "invalid_cell"}

from decimal import Decimal

import pytest

from tests.ingestion.channels.files.making import CELLS, TITLES, imported, lines, tried, workbook
from tests.ingestion.channels.files.test_folder import inbox, listing, sweep  # noqa: F401
from tests.ingestion.repair.corrections.test_undoing import latest

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.usefixtures("db")]

HEADER = "Deal ID;IMO;Port;Grade;Quantity;Price;Supplier;Trade Date;Value;Status"


def row(id, tonnes, grade="MGO", price="600", value="", status=""):
    return f"{id};9074729;SGSIN;{grade};{tonnes};{price};Kestrel;2026-08-01;{value};{status}"


def total(tonnes, label="Total", price="", value=""):
    return f"{label};;;;{tonnes};{price};;;{value};"


A, B = row("A", "1.250"), row("B", "3.241,625", "VLSFO")
WRONG = lines(HEADER, A, B, total("9.999,5"))


@pytest.mark.parametrize(
    ("rows", "compared"),
    [
        ([A, B, total("9.999,5")], ["9999.5 != 4491.625"]),
        ([A, B, total("4.491,625", "I alt", price="600")], ["4491.625 == 4491.625"]),
        ([A, B, total("4.492")], ["4492 == 4491.625"]),
        ([A, B, total("4.491,7")], ["4491.7 != 4491.625"]),
        ([A, B, total("2.245,8", "Average")], []),
        ([total("4.491,625"), A, B], ["4491.625 == 4491.625"]),
        ([A, B, "Total: 9.999,5 MT"], ["9999.5 != 4491.625"]),
        ([A, B, "Total tonnes:;9.999,5", "Total trades:;2"], ["9999.5 != 4491.625"]),
        ([A, B, "Total quantity (MT);4.491,625"], ["4491.625 == 4491.625"]),
        *(([A, B, total("7,5", label)], ["7.5 != 4491.625"]) for label in ("Suma", "Eindtotaal", "Gesamtergebnis")),
        (
            [A, total("1.250", "Subtotal"), B, total("3.000,0", "Subtotal"), total("4.491,625")],
            ["1250 == 1250", "3000.0 != 3241.625", "4491.625 == 4491.625"],
        ),
        ([A, B, total("1.250", "Total MGO"), total("7,5", "Total VLSFO")], ["1250 == 1250", "7.5 != 3241.625"]),
        ([A, row("B", "5,5", status="cancelled"), total("1.250")], ["1250 == 1250"]),
        ([A, row("B", "5,5", "Tar"), total("1.255,5")], ["1255.5 == 1255.5"]),
        (
            [row("A", "5", value="3.000,00"), row("B", "1", value="600,00"), total("", value="3.900,00")],
            ["3900.00 != 3600.00"],
        ),
        ([row("A", "5", value="0,98"), row("B", "1", value="0,86"), total("", value="0,92")], []),
    ],
)
def test_a_total_is_compared_with_the_rows_that_it_covers(rows, compared):
    report = tried(lines(HEADER, *rows))
    assert [
        f"{each['stated']} {'==' if each['agrees'] else '!='} {each['summed']}" for each in report["totals"]
    ] == compared
    assert sum(each["count"] for each in report["warnings"]) == "".join(compared).count("!=")


def test_a_workbooks_total_is_compared_unless_it_was_never_calculated():
    def totals(cell):
        return [each["agrees"] for each in tried(workbook(A=[TITLES, *CELLS, ["Total", "", "", "", cell]]))["totals"]]

    assert [totals(each) for each in (2315.75, 2315, "=SUM(E2:E4)")] == [[True], [False], []]


def test_every_way_in_warns(api, command, inbox):  # noqa: F811
    said = "The total in row 4 is 9,999.5 for 'Quantity', but the rows add up to 4,491.625."
    (warning,) = api.post("/ingest/file?sourceSystem=supplier", WRONG.encode()).data["warnings"]
    assert (warning["code"], warning["message"].startswith(said)) == ("total_differs", True)
    assert said in api.all("/audit", subject=f"import {latest(api)['id']}")[-1]["after"]["warnings"][0]
    (inbox / "a.csv").write_text(WRONG)
    assert said in " ".join(command("import_file", inbox / "a.csv", "--source", "supplier").output.split())
    sweep()
    assert listing(inbox) == ["done/a.csv", "done/a.csv.warning.txt"]
    assert said in (inbox / "done/a.csv.warning.txt").read_text()


def test_a_dry_run_says_what_the_totals_would_become(api, monkeypatch):
    monkeypatch.setattr("ingestion.channels.files.importing._BATCH_RECORDS", 1)
    monkeypatch.setattr("ingestion.channels.files.reading._PORTION_SIZE", 1)
    header = f"{HEADER};Last modified"
    imported(lines(header, *(row(id, "10") + ";1" for id in "ABC")))
    rows = [row("A", "12", price="650"), row("B", "", status="void"), row("C", "10"), row("D", "7")]
    rows += [row("E", "5", "Tar"), row("F", "many")]
    content = lines(header, *(f"{each};2" for each in rows), row("D", "8") + ";3")
    report = tried(content)
    assert {kind: list(each.values()) for kind, each in report["effects"].items()} == {
        "new": [1, 7, 4200, 7, 4200],
        "amended": [2, 20, 12600, 3, 2400],
        "cancelled": [1, 10, 6000, -10, -6000],
        "unchanged": [1, 10, 6000, 0, 0],
        "rejected": [2, 5, 3000, 0, 0, 1],
    }
    a, b, d = ({each["field"]: (each["old"], each["new"]) for each in c["differences"]} for c in report["changes"])
    assert a == {
        "quantityMt": ("10.000", "12.000"),
        "priceUsdPerMt": ("600.0000", "650.0000"),
        "totalUsd": ("6000.00", "7800.00"),
    }
    assert (b["quantityMt"], d["quantityMt"]) == (("10.000", None), ("7.000", "8.000"))
    imported(content)
    change = sum(each["changeUsd"] for each in report["effects"].values())
    assert sum(Decimal(each["payload"]["totalUsd"]) for each in api.all("/trades")) == 18_000 + change

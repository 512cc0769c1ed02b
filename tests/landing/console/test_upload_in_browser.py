"""From an empty home and with no configuration file, suppliers' own files reach the lake through Chromium alone."""

import os
from decimal import Decimal

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ingestion.channels.files import suppliers
from tests.ingestion.channels.files.making import CLEAN
from tests.landing.console.test_browser import fits_a_phone, follow, press
from tests.support.programs import eventually, find

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.long]


@pytest.fixture
def page(site):
    site.serve(BUNKERFLOW_ADMIN_PASSWORD="a long password")
    chromium, errors = find("chromium", "Chromium (apt install chromium)"), []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        expect.set_options(timeout=30_000)
        page = browser.new_page(base_url=site.api.url)
        page.on("pageerror", errors.append)
        page.goto("/admin/upload/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill("a long password")
        press(page, "Log in")
        yield page
    assert errors == []


def upload(page, path, content, source="", button="Preview"):
    path.write_bytes(content)
    follow(page, "Upload a file")
    page.get_by_label("File", exact=True).set_input_files(path)
    page.get_by_label("Source", exact=True).fill(source)
    press(page, button)


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    fits_a_phone(page)


def save_again(path, content):
    path.write_bytes(content)
    os.utime(path, (0, path.stat().st_mtime + 2))  # later also where the clock of the disk is coarse


def test_three_suppliers_and_their_next_month(site, page, tmp_path):
    upload(page, tmp_path / "august.csv", suppliers.AUGUST, "skagen")
    press(page, "Try these columns")
    see(page, "Every row needs this.")
    page.get_by_label("Fixed value for Counterparty").fill("Skagen Marine Fuels")
    page.locator("#mapping").get_by_label("Time zone").fill("Europe/Copenhagen")
    press(page, "Try these columns")
    see(page, "The sheet's own total agrees")
    expect(page.locator("#new")).to_contain_text("883,895.00 USD")
    page.get_by_role("button", name="Import as skagen").dblclick()
    see(page, "The mapping is saved")

    upload(page, tmp_path / "hamburg.xlsx", suppliers.german(), "hamburg")
    press(page, "Try these columns")
    press(page, "Import as hamburg")
    see(page, "Imported hamburg.xlsx")

    russian = "Заказ;Судно;Порт;Марка;Масса;Цена;Поставщик;Дата\n7;9241061;RULED;MGO;1 500,25;598;Нева;14.08.2026\n"
    upload(page, tmp_path / "neva.csv", russian.encode("cp1251"), "neva")
    see(page, "Declare its encoding")
    page.locator("#mapping").get_by_label("Encoding").fill("cp1251")
    page.keyboard.press("Tab")
    see(page, "What tells one row from another")
    press(page, "Try these columns")
    press(page, "Import as neva")
    see(page, "Imported neva.csv")

    next_month = {
        "skagen": suppliers.SEPTEMBER,
        "hamburg": suppliers.german(2, month=9),
        "neva": russian.replace("\n7", "\n8").replace("14.08", "03.09").encode("cp1251"),
    }
    for source, content in next_month.items():
        upload(page, tmp_path / "september", content, source, "Import now")
        see(page, "Imported september")
    eventually(lambda: len(site.lake_rows()) == 8)
    tonnes = ["60.5", "85", "980.25", "980.25", "1100", "1250", "1500.25", "1500.25"]
    assert sorted(row["QuantityMt"] for row in site.lake_rows()) == list(map(Decimal, tonnes))

    (tmp_path / "again.csv").write_bytes(suppliers.SEPTEMBER + b"\n")
    assert site.run_json("import_file", tmp_path / "again.csv", "--source", "skagen")["duplicate"] == 1

    corrected = suppliers.AUGUST.replace(b"1.250;612,25", b"1.200;615").replace(b"Pris", b"Enhedspris")
    upload(page, tmp_path / "august.csv", corrected, "skagen")
    see(page, "New: 'Enhedspris'. Gone: 'Pris'.")
    press(page, "Try these columns")
    see(page, "The sheet does not add up.")
    expect(page.locator("#changes del").first).to_have_text("1250.000")
    follow(page, "Saved mappings")
    see(page, 'quantityMt = "Mængde"')


def test_a_file_that_is_saved_again_is_read_again(site, page, tmp_path):
    upload(page, path := tmp_path / "trades.csv", b"%PDF", "desk")
    see(page, "The file is a PDF")
    save_again(path, CLEAN.encode())
    press(page, "Preview")
    expect(page.locator("#new strong")).to_have_text("3")

    save_again(path, CLEAN.replace("1250.5", "7").encode())
    press(page, "Import as desk")
    see(page, "has changed since the last preview")
    assert site.api.all("/events") == []

    path.unlink()
    press(page, "Import as desk")
    see(page, "Choose it again")

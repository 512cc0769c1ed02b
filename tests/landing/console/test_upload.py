import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile

from ingestion.models import Mapping
from tests.ingestion.channels.files.making import CLEAN, lines
from tests.ingestion.channels.files.suppliers import AUGUST, DANISH_HEADER, SEPTEMBER, SKAGEN, danish, mapped
from tests.landing.console.support import Console
from tests.support.letters import current

pytestmark = pytest.mark.only_on("sqlite")

SUPPLIER = {"fixed_counterparty": "Skagen Marine Fuels"}


def upload(user, content, step="preview", source="skagen", after=None, **choices):
    """Sends the mapping form of the page `after` as it stands, but for `choices`."""
    form = {}
    if after:
        form = {each.html_name: each.value() for each in after.context["mapping"] if each.value()}
        form |= {name: after.input(name) for name in ("map-token", "map-for")}
        form |= {f"map-{name}": value for name, value in choices.items()}
    return user.post("upload/", file=SimpleUploadedFile("a.csv", content), source=source, step=step, **form)


def test_a_mapping_is_asked_for_tried_saved_changed_and_forgotten(api, operator):
    asked = upload(operator, AUGUST)
    assert "Quantity suggested" in asked.text
    assert "Mængde: 1.250 · 60,5 · 85" in asked.text
    tried = upload(operator, AUGUST, after=asked, **SUPPLIER)
    assert "New 3 1,395.5 t 883,895.00 USD" in tried.text
    assert not Mapping.objects.exists()
    assert "The mapping is saved" in upload(operator, AUGUST, "import", after=tried).text
    assert "Its columns are those of skagen" in upload(operator, SEPTEMBER, source="").text

    opened = upload(operator, AUGUST, "map")
    assert "suggested" not in opened.text
    assert (
        "counterparty Skagen Marine Fuels Other"
        in upload(operator, AUGUST, after=opened, fixed_counterparty="Other").text
    )
    upload(operator, AUGUST, "import", after=opened, fixed_counterparty="Other")
    assert set(current(api, "counterparty").values()) == {"Other"}

    assert 'counterparty = "Other"' in operator.get("mappings/").text
    assert "No mappings" in operator.post(f"mappings/{Mapping.objects.latest('id').pk}/forget/").text
    assert {each["actor"] for each in api.all("/audit", subject="mappings of skagen")} == {"operator"}


@pytest.mark.parametrize(
    ("choices", "said"),
    [
        ({"fixed_counterparty": ""}, "Every row needs this."),
        ({"quantityMt": "Pris"}, "'Pris' is chosen for another field too."),
        ({"fixed_fxRateToUsd": "1,085"}, "Write it with a decimal point"),
        ({"timezone": "Mars"}, "is not a time zone"),
        ({"encoding": "morse"}, "is not an encoding"),
        ({"status": ""}, "'Status' says 'Cancelled'."),
        ({"document": "invoice"}, "Invoice number"),
    ],
)
def test_a_mapping_that_cannot_be_right_stores_nothing(api, operator, choices, said):
    rows = (f"{id};1;9074729;DKFRC;MGO;60,5;815;13-08-2026;{status}" for id, status in enumerate(["", "Cancelled"], 1))
    content = danish(*rows, header=f"{DANISH_HEADER};Status")
    assert said in upload(operator, content, "import", after=upload(operator, content), **SUPPLIER | choices).text
    assert (api.all("/imports"), Mapping.objects.count()) == ([], 0)


def test_choices_do_not_pass_to_another_source_or_other_columns(api, operator):
    tried = upload(operator, AUGUST, after=upload(operator, AUGUST), **SUPPLIER)
    for page in (
        upload(operator, AUGUST, "import", "other", tried),
        upload(operator, CLEAN.encode(), "import", after=tried),
    ):
        assert "Skagen Marine Fuels" not in str(page.context["mapping"]["fixed_counterparty"])
    assert api.all("/imports") == []


def test_a_file_that_changed_after_its_preview_is_previewed_again(api, operator):
    previewed = upload(operator, CLEAN.encode()).input("previewed")
    file = SimpleUploadedFile("a.csv", CLEAN.replace("85", "86").encode())
    assert (
        "Nothing was imported"
        in operator.post("upload/", file=file, source="skagen", step="import", previewed=previewed).text
    )
    assert api.all("/imports") == []


def test_the_pages_say_where_the_configuration_file_wins(operator, configure):
    mapped(AUGUST, **SKAGEN)
    configure('[sources.skagen]\ntimezone = "Asia/Singapore"\nfields = { quantityMt = "Mængde" }')
    assert "The configuration file wins for timezone." in operator.get("mappings/").text
    opened = upload(operator, SEPTEMBER, "map")
    assert "The configuration file wins." in opened.text
    assert "2026-09-02 00:30" in upload(operator, SEPTEMBER, after=opened, timezone="UTC", quantityMt="Linje").text


def test_next_months_file_takes_one_step(api, operator):
    mapped(AUGUST, **SKAGEN)
    assert "Imported a.csv" in upload(operator, SEPTEMBER, "now").text
    assert sorted(current(api, "quantityMt").values()) == [60.5, 85, 1100, 1250]


@pytest.mark.parametrize(
    ("content", "source", "doubt"),
    [
        (SEPTEMBER, "", "its source was not named"),
        (CLEAN.encode(), "skagne", "its source is new"),
        (SEPTEMBER.replace(b"4500130", b"4500123"), "skagen", "it differs from stored trades"),
        (SEPTEMBER.replace(b"DKFRC", b"Fredericia"), "skagen", "some rows would be rejected"),
        (SEPTEMBER + b"I alt;;;;;9.999,5;;", "skagen", "it does not add up"),
    ],
)
def test_one_step_stops_at_a_preview_with_anything_to_check(api, operator, content, source, doubt):
    mapped(AUGUST, **SKAGEN)
    before = api.all("/events")
    assert f"Check the preview first: {doubt}." in upload(operator, content, "now", source).text
    assert (api.all("/events"), api.all("/dead-letters")) == (before, [])


def test_one_step_stops_at_a_file_that_another_source_has_imported(api, operator):
    api.push("P", "desk")
    upload(operator, CLEAN.encode(), "import", "skagen")
    before = api.all("/events")
    assert "This very file was imported as skagen" in upload(operator, CLEAN.encode(), "now", "desk").text
    assert api.all("/events") == before


def test_one_step_saves_no_mapping(operator):
    assert (
        "its mapping is not saved yet"
        in upload(operator, AUGUST, "now", after=upload(operator, AUGUST), **SUPPLIER).text
    )
    assert not Mapping.objects.exists()


def test_a_source_is_not_guessed_among_two(operator):
    mapped(AUGUST, **SKAGEN)
    mapped(SEPTEMBER, "other", **SKAGEN)
    assert "other and skagen send such files" in upload(operator, SEPTEMBER, "import", source="").text
    assert "already mapped for other, skagen" in upload(operator, SEPTEMBER, source="skagne").text


def test_mapping_is_a_permission_of_its_own(operator):
    asked, clerk, viewer = upload(operator, AUGUST), Console("clerk"), Console("viewer", "Viewer")
    clerk.user.user_permissions.add(Permission.objects.get(codename="upload_files"))
    assert "You may not choose its columns" in upload(clerk, AUGUST).text
    assert upload(clerk, AUGUST, "import", after=asked, **SUPPLIER).status == 403
    mapped(AUGUST, **SKAGEN)
    assert "Imported a.csv" in upload(clerk, SEPTEMBER, "import").text
    assert viewer.post(f"mappings/{Mapping.objects.get().pk}/forget/").status == 403
    assert "skagen" in viewer.get("mappings/").text


def test_a_columns_name_stays_text(operator):
    content = lines("<script>alert(1)</script>;$[x;a\x00b;Havn;Dato", "<img src=x>;1;9074729;DKFRC;2026-08-01").encode()
    asked = upload(operator, content)
    for page in (asked, upload(operator, content, after=asked, quantityMt="[x")):
        assert (page.status, "<script>alert" in page.html, "<img src=x" in page.html) == (200, False, False)

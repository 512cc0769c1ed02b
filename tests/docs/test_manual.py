"""The README and the general pages. Each how-to's examples are run beside the tests of its subject."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.docs import code_blocks
from tests.support.site import ROOT

pytestmark = pytest.mark.only_on("sqlite")


def follow_the_readme(site, *further_steps):
    (site.folder / "samples").symlink_to(ROOT / "samples")
    steps = code_blocks("README.md", "sh")[1].removeprefix("source .venv/bin/activate\n")
    script = "".join([steps, *further_steps]).replace("8080", str(site.port))
    command = f'bunkerflow() {{ "{sys.executable}" "{ROOT}/manage.py" "$@"; }}\n{script}'
    done = subprocess.run(["bash", "-ec", command], cwd=site.folder, env=site.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    promised = re.search(
        r"(\d+) deals, of (\S+) t and with a margin of USD (\S+)\.", (ROOT / "README.md").read_text("utf-8")
    )
    deals, tonnes, _, margin = re.search("2026-09 (.*)", done.stdout)[1].split()
    assert (deals, tonnes, margin) == promised.groups()
    return done.stdout


@pytest.mark.long
def test_the_readme_and_the_http_page_can_be_followed_beside_the_demo(site):
    del site.env["BUNKERFLOW_API_KEYS"]
    site.serve("--demo")
    printed = follow_the_readme(site, "bunkerflow reconcile\n", *code_blocks("docs/http.md", "bash"))
    assert "Nothing is missing, doubled or different." in printed
    assert (printed.count('{"ok":true'), '"outcome":"Accepted"' in printed) == (2, True)


@pytest.mark.first_start
def test_the_readme_can_be_followed_in_an_empty_folder(site):
    assert "Deals: 24," in follow_the_readme(site)


def test_the_settings_and_the_event_of_the_records_page_are_real(api, configure):
    configure(code_blocks("docs/records.md", "toml")[0])
    example = json.loads(code_blocks("docs/records.md", "json")[0])
    assert api.push("other", product="Renewable Diesel", quantityMt=25_000).verdict == "Accepted"
    api.post("/ingest", {"sourceSystem": "erp", "sourceRecordId": "ERP-0-1", "fields": example["payload"]})
    [event] = json.loads(api.get("/events", sourceSystem="erp").content)["data"]["items"]
    assert event | {name: example[name] for name in ("channel", "ingestedAtUtc")} == example


@pytest.mark.parametrize(
    "page", ["README.md", "samples/README.md", *sorted(f"docs/{each.name}" for each in ROOT.glob("docs/*.md"))]
)
def test_every_link_leads_somewhere(page):
    page = ROOT / page
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_every_file_that_a_developer_is_sent_to_exists(page):
    named = re.findall(
        r"`((?:bunkerflow|ingestion|landing|scripts|tests)/[\w/.-]+)`", (ROOT / "docs" / page).read_text("utf-8")
    )
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []

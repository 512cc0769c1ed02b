"""The examples of docs/apis.md and docs/keys.md, and the demo's own pull, against a real server."""

import re
import subprocess
import sys
import tomllib
from collections import Counter

import pytest

from ingestion.config.pull import Pull
from tests.support.docs import code_blocks
from tests.support.programs import eventually
from tests.support.site import ROOT


def follow(page, site):
    """Runs the page's commands in one shell. Each comment is something that the command before it prints."""
    script = "".join(code_blocks(page, "bash")).replace("http://127.0.0.1:8080", site.api.url)
    expected = re.findall(r"^# (.*)$", script, re.MULTILINE)
    script = re.sub(r"^# .*$", "echo '<next>'", script, flags=re.MULTILINE)
    command = f'bunkerflow() {{ "{sys.executable}" "{ROOT}/manage.py" "$@"; }}\n{script}'
    done = subprocess.run(["bash", "-ec", command], cwd=site.folder, env=site.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for wanted, printed in zip(expected, done.stdout.split("<next>")[:-1], strict=True):
        assert wanted in printed


@pytest.mark.only_on("sqlite")
@pytest.mark.long
def test_the_how_tos_work_beside_the_demo(site):
    site.serve("--demo")
    site.configure(code_blocks("docs/apis.md", "toml")[0].replace("http://127.0.0.1:8080", site.api.url))
    follow("docs/apis.md", site)
    follow("docs/keys.md", site)

    def events(source):
        return Counter(event["eventType"].rpartition(".")[2] for event in site.api.all("/events", sourceSystem=source))

    assert events("my-erp") == {"recorded": 24, "amended": 3, "cancelled": 2}
    eventually(lambda: events("erp-odata") == events("my-erp"))
    assert site.api.metric('bunkerflow_source_pull_failing{source="erp-odata"}') == 0
    assert site.api.get("/mock-sources/erp/odata/Trades").status == 401


@pytest.mark.parametrize("line", "".join(code_blocks("docs/apis.md", "toml")[1:]).splitlines())
def test_each_setting_in_the_manual_is_valid(line):
    [(name, table)] = tomllib.loads(line).items()
    setting = getattr(Pull(url="https://erp.example", **{name: table}), name)
    if name == "paging":
        assert setting == type(setting)(kind=table["kind"]), "the manual says that these are the defaults"

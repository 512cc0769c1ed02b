"""Schemathesis calls every route with what the OpenAPI document allows, and with what it does not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EXAMPLES = os.environ.get("TEST_OPENAPI_EXAMPLES", "8")


# PostgreSQL is the stricter of the two about what a value may hold.
@pytest.mark.only_on("postgres")
@pytest.mark.timeout(3600)
def test_no_call_gives_a_500_or_a_reply_that_breaks_the_schema(site):
    # A carrier that is told to fail gives 502 and 503 by design.
    (site.folder / "schemathesis.toml").write_text(
        "[checks.not_a_server_error]\nexpected-statuses = ['2xx', '3xx', '4xx', 502, 503]"
    )
    server = site.serve("--demo", BUNKERFLOW_CARRIER_TIMEOUT="0.2")
    options = ["--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", EXAMPLES, "--seed", "1"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.api.url}/openapi/v1.json", *options]
    command += ["--header", f"X-Api-Key: {site.api.KEY}", "--suppress-health-check", "all", "--no-color"]
    done = subprocess.run(command, cwd=site.folder, env=site.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert '"path": "/ingest", "status": 202' in server.output
    assert "Traceback" not in server.output

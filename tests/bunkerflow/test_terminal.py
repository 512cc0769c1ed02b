import json
import os
import pty
import re
import subprocess
import sys

import pytest

from tests.support.site import ROOT

_LOGGING = r"""
import logging.config, os, structlog
from bunkerflow import logs
logging.config.dictConfig(logs.configure(os.environ["LEVEL"], ""))
log = structlog.get_logger("bunkerflow").bind(request_id="0123")
log.info("request", method="GET", path="/admin/", status=200)
log.info("pulled", source="erp", run=2, accepted=0, duplicate=18)
log.info("pulled", source="erp", run=1, accepted=18, duplicate=0, rejected=2, worker="pull erp")
log.info("request", method="GET", path="/a\n12:00:00 \x1b[2J", status=404)
log.error("worker_failed", worker="lake", error="It said:\nno room")
"""


def logged(to, level="info"):
    env = os.environ | {"LEVEL": level, "NO_COLOR": "1"}
    return subprocess.run([sys.executable, "-c", _LOGGING], cwd=ROOT, env=env, stderr=to, check=True).stderr


@pytest.fixture
def on_a_terminal():
    def run(level):
        reader, terminal = pty.openpty()
        logged(terminal, level)
        os.write(terminal, b"END")
        text = b""
        while not text.endswith(b"END"):
            text += os.read(reader, 4096)
        os.close(reader), os.close(terminal)
        return [re.fullmatch(r"\d\d:\d\d:\d\d (.*)", line)[1] for line in text.decode().splitlines()[:-1]]

    return run


def test_a_terminal_gets_one_short_line_for_each_piece_of_news(on_a_terminal):
    assert on_a_terminal("info") == [
        "pulled source=erp accepted=18 rejected=2",
        r"request method=GET path='/a\n12:00:00 \x1b[2J' status=404",
        r"error: worker_failed worker=lake It said:\nno room",
    ]
    assert len(on_a_terminal("debug")) == 5


def test_anything_else_gets_every_line_as_json():
    assert [json.loads(line)["request_id"] for line in logged(subprocess.PIPE).splitlines()] == ["0123"] * 5

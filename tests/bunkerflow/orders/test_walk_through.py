import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from bunkerflow.orders.models import Event
from tests.support.docs import code_blocks
from tests.support.orders import Orders
from tests.support.programs import find


@pytest.mark.only_on("sqlite")
@pytest.mark.long
def test_the_walk_through_and_then_more_sagas_than_the_api_has_threads(site):
    for program in ("curl", "jq"):
        find(program, program)
    lines = "".join(code_blocks("docs/orders.md", "console")).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
    site.serve("--demo")
    done = subprocess.run(
        ["bash", "-ec", script.replace("8080", str(site.port))],
        env=site.env | {"KEY": site.api.KEY},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == [line for line in lines if not line.startswith(("$ ", "> "))], done.stderr

    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(Orders(site.api).saga, map(str, range(20))))
    assert {reply.data["status"] for reply in replies} == {"Completed"}


@pytest.mark.only_on("sqlite")
def test_the_example_event_has_the_real_fields(orders):
    orders.reserved()
    [example] = code_blocks("docs/orders.md", "json")
    assert list(json.loads(example)) == list(json.loads(bytes(Event.objects.get(version=3).body)))

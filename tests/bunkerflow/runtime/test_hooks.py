import os
import subprocess
import sys
from pathlib import Path

import pytest

from bunkerflow.management import demo
from bunkerflow.messaging import dead_letters, destinations, replays, streams
from bunkerflow.runtime import follower, roles
from bunkerflow.runtime.hooks import Hook, Lazy, loaded
from bunkerflow.web import metrics

SLOW_TO_LOAD = {
    *["pyarrow", "kafka", "azure.servicebus", "celery", "jsonpath", "prometheus_client"],
    *["drf_spectacular.openapi", "landing.console.admin", "landing.console.pages", "sources.views"],
}
LIST_KEYS_AND_MODULES = """
import sys
from bunkerflow.cli import main
sys.argv = ["bunkerflow", "keys", "list"]
main()
print(*sys.modules)
"""


def test_a_lazy_name_is_imported_only_when_it_is_used():
    hook = Hook()
    hook.add(Lazy("no_such_package").work)
    with pytest.raises(ImportError):
        list(hook)
    assert Lazy("os").path.basename("a/b") == "b"


def test_a_hook_yields_each_object_once_in_the_order_added():
    hook = Hook()
    for each in (Lazy("os").getcwd, len, Lazy("os").getcwd, len):
        hook.add(each)
    assert list(hook) == [os.getcwd, len]


def test_all_that_the_apps_register_can_be_loaded():
    hooks = roles.workers, roles.jobs, roles.catch_ups, roles.alongside
    hooks += streams.subscriptions, dead_letters.witnesses, metrics.collectors, demo.setups
    named = [each for hook in hooks for each in hook] + list(replays.handlers.values())
    for destination in destinations.registered.values():
        named += filter(None, [destination.broker, destination.read, destination.subscriber])
    assert all(callable(loaded(each)) for each in named)
    assert {type(each) for each in follower.followers} == {follower.Follower}


def test_a_small_command_loads_no_library_that_it_does_not_need(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", LIST_KEYS_AND_MODULES],
        cwd=Path(__file__).parents[3],
        env={"BUNKERFLOW_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    modules = set(done.stdout.split())
    assert "bunkerflow.web.keys.named" in modules
    assert not modules & SLOW_TO_LOAD

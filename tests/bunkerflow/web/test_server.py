import importlib.util
import sys


def test_the_server_needs_no_resource_module(monkeypatch):
    monkeypatch.setitem(sys.modules, "resource", None)
    spec = importlib.util.find_spec("bunkerflow.web.serving.server")
    server = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(server)
    assert server._connection_limit() == 10_000

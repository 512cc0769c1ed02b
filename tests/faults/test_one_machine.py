from tests.faults.checker import Checker
from tests.faults.load import Load, over_http


def test_serve_is_killed_and_stopped_under_load(site):
    server = site.serve()
    with Checker(site) as checker:
        with Load(checker, [over_http(site.api)] * 4) as load:
            for _ in range(2):
                load.flows(150)
                server.kill_9()
                server = site.serve()
            load.flows(150)
            server.terminate()
            assert server.wait(timeout=10) == 0
        site.serve()
        checker.verify()

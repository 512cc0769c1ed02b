from contextlib import ExitStack, redirect_stdout
from io import StringIO

import pytest

from tests.faults.deployed.deployment import Deployment


@pytest.fixture(scope="package")
def _shared():
    with ExitStack() as stack:
        running = []
        yield stack, running
        if running:
            with redirect_stdout(StringIO()):  # the logs are of interest only after a failure
                stack.close()


@pytest.fixture
def deployment(request, _shared, tmp_path_factory):
    """Whole and at rest. It is made anew after a test that failed, or that did not end in `verify`."""
    stack, running = _shared
    if not running:
        stack.close()  # of a start that failed
        running.append(Deployment(stack, tmp_path_factory.mktemp("deployment")))
    failures = request.session.testsfailed
    running[0].is_verified = False
    yield running[0]
    if request.session.testsfailed > failures or not running[0].is_verified:
        running.clear()
        stack.close()

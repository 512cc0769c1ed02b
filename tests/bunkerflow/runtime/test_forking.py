"""An iterator that runs in another process."""

import os
import signal
import subprocess
import sys
from itertools import count

import pytest

from bunkerflow.runtime.forking import forked
from ingestion.channels.files import FileRefused

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def test_items_and_then_the_error_come_from_another_process():
    def items():
        yield os.getpid()
        yield bytes(10**6)
        raise FileRefused("unknown_encoding", "It is not UTF-16.")

    with forked(items()) as received:
        assert next(received) != os.getpid()
        assert next(received) == bytes(10**6)
        with pytest.raises(FileRefused, match="It is not UTF-16") as refusal:
            next(received)
    assert refusal.value.code == "unknown_encoding"


def test_a_producer_that_is_killed_is_not_taken_for_the_end():
    def items():
        yield 1
        os.kill(os.getpid(), signal.SIGKILL)

    with forked(items()) as received, pytest.raises(ChildProcessError):
        list(received)


def test_leaving_early_ends_the_producer():
    with forked(os.getpid() for _ in count()) as received:
        producer = next(received)

    with pytest.raises(ProcessLookupError):
        os.kill(producer, 0)


def test_a_consumer_that_is_killed_leaves_no_producer():
    program = """
import itertools, os
from bunkerflow.runtime.forking import forked
with forked(itertools.count()) as received:
    print(next(received), flush=True)
    os.kill(os.getpid(), 9)
"""
    # The output ends only once both have closed it.
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)

    assert (ran.returncode, ran.stdout, ran.stderr) == (-signal.SIGKILL, b"0\n", b"")

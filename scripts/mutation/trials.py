"""A pytest plugin that tries each mutant in a fork of its own, against the tests that call its function.

Collecting once makes a trial cost hundredths of a second, where `mutmut run` starts pytest again for each.
A mutant is killed only by a test that fails. The limit on a trial is in processor time, so load changes no verdict.
"""

import gc
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from difflib import unified_diff
from hashlib import sha256
from types import CodeType
from typing import Any

import hypothesis
import pytest
from _pytest.runner import runtestprotocol

from scripts.mutation.cores import CORES, Function

_SURVIVED, _KILLED = 0, 100
_VERDICTS = {_SURVIVED: "survived", _KILLED: "killed", -signal.SIGPROF: "endless"}
_KILLED_BEFORE = "mutation/killed"

Seconds = dict[pytest.Item, float]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--core", action="append", choices=list(CORES), help="only this core")
    parser.addoption("--survivors", action="store_true", help="leave out the mutants that an earlier run killed")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.option.core = config.option.core or list(CORES)
    config.args = [CORES[name].tests for name in config.option.core]
    # The first failing example is enough, and shrinking it would take longer than all the rest.
    phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
    hypothesis.settings.register_profile("unshrunk", hypothesis.settings.get_profile("seeded"), phases=phases)
    hypothesis.settings.load_profile("unshrunk")


def pytest_runtestloop(session: pytest.Session) -> bool:
    if session.testsfailed:
        raise session.Interrupted("The tests could not be collected.")
    for name in session.config.option.core:
        tests = [each for each in session.items if each.nodeid.startswith(CORES[name].tests)]
        verdicts = _try_core(session.config, list(CORES[name].functions()), tests)
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        print(f"\n== {name}: {verdicts.total()} mutants, {counts}", flush=True)
    return True


def _try_core(config: pytest.Config, functions: list[Function], tests: list[pytest.Item]) -> Counter[str]:
    callers = _callers(functions, [each for each in tests if not {"db", "site"} & set(each.fixturenames)])
    gc.freeze()  # or a collection in a fork would copy all of its memory
    every_caller = {test: seconds for each in callers.values() for test, seconds in each.items()}
    if _trial(config, {each: each.source for each in functions}, every_caller) != "survived":
        pytest.exit("The tests fail without a mutant, so a failure would prove nothing.", 1)

    killed, verdicts = set(config.cache.get(_KILLED_BEFORE, [])), Counter[str]()
    for function in functions:
        its_tests = callers[function.plain.__code__]
        for mutant in function.mutants:
            key = sha256((function.name + mutant).encode()).hexdigest()
            is_known = config.option.survivors and key in killed
            verdict = "killed" if is_known else _trial(config, {function: mutant}, its_tests)
            verdicts[verdict] += 1
            if verdict == "killed":
                killed.add(key)
            else:
                killed.discard(key)
                _, _, _, *change = unified_diff(function.source.splitlines(), mutant.splitlines(), n=0)
                print(f"\n{verdict}: {function.name}", *change, sep="\n", flush=True)
        config.cache.set(_KILLED_BEFORE, sorted(killed))
    return verdicts


def _callers(functions: list[Function], tests: list[pytest.Item]) -> dict[CodeType, Seconds]:
    """Runs the tests as they are. Gives the processor time of each, by the code of the functions that it calls."""
    callers: dict[CodeType, Seconds] = defaultdict(dict)
    called: set[CodeType] = set()
    for test in tests:
        _forget(functions)
        called.clear()
        started = time.process_time()
        sys.settrace(lambda frame, *_: called.add(frame.f_code))
        reports = runtestprotocol(test, log=False)
        sys.settrace(None)
        if not all(report.passed for report in reports):
            pytest.exit(f"{test.nodeid} does not pass.", 1)
        for code in called.intersection(each.plain.__code__ for each in functions):
            callers[code][test] = time.process_time() - started
    _forget(functions)
    return callers


def _forget(functions: list[Function]) -> None:
    for function in functions:
        function.forget()


def _trial(config: pytest.Config, sources: dict[Function, str], tests: Seconds) -> str:
    def run() -> None:
        signal.setitimer(signal.ITIMER_PROF, 1 + 5 * sum(tests.values()))
        config.pluginmanager.register(_ExitOnFailure())
        for function, source in sources.items():
            function.become(source)
        for test in sorted(tests, key=tests.__getitem__):
            runtestprotocol(test, log=False)

    return _VERDICTS.get(_in_a_fork(run), "crashed")


def _in_a_fork(run: Callable[[], None]) -> int:
    """Gives the fork's exit status, or minus the signal that ended it."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        run()
        os._exit(_SURVIVED)
    finally:
        os._exit(1)


class _ExitOnFailure:
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo:
            os._exit(_KILLED)

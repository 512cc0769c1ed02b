"""The pure cores, and changing one of their functions in the running process."""

import inspect
import json
import subprocess
from collections.abc import Iterator
from functools import cached_property, reduce
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

_ROOT = Path(__file__).parents[2]


class Function:
    """A function of the product, with its source and the source of each of its mutants."""

    def __init__(self, path: str, name: str, source: str, mutants: list[str]) -> None:
        module = import_module(".".join(Path(path).relative_to(_ROOT).with_suffix("").parts))
        self.name, self.source, self.mutants = f"{module.__name__}.{name}", source, mutants
        self._decorated: Any = reduce(inspect.getattr_static, name.split("."), module)
        self.plain = _undecorated(self._decorated)

    def become(self, source: str) -> None:
        """Changes the function itself, so that all who have imported it call the new code."""
        defined: dict[str, FunctionType] = {}
        exec(source, self.plain.__globals__, defined)
        [new] = defined.values()
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            setattr(self.plain, part, getattr(new, part))

    def forget(self) -> None:
        """Empties its cache, if it has one."""
        if hasattr(self._decorated, "cache_clear"):
            self._decorated.cache_clear()


class Core(NamedTuple):
    sources: list[str]
    """Patterns of paths."""
    tests: str
    """Of these, only the tests without a database are run."""

    def functions(self) -> Iterator[Function]:
        paths = [path for pattern in self.sources for path in sorted(_ROOT.glob(pattern))]
        command = [_ROOT / ".venv-mutmut/bin/python", "mutants.py", *paths]
        return (Function(*each) for each in json.loads(subprocess.check_output(command, cwd=Path(__file__).parent)))


_VALUES = [
    *["amounts/numbers", "amounts/conversion", "dates", "times", "statuses", "versions"],
    *["vessels", "grades", "identity"],
]
CORES = {
    "counter": Core(["bunkerflow/orders/regions/counter.py"], "tests/bunkerflow/orders/test_counter.py"),
    "merkle": Core(["bunkerflow/audit/tlog/merkle.py"], "tests/bunkerflow/audit/test_merkle.py"),
    "revisions": Core(["ingestion/pipeline/revise.py"], "tests/ingestion/pipeline/test_revise.py"),
    "values": Core([f"ingestion/values/{name}.py" for name in _VALUES], "tests/ingestion/values"),
    # Apart from the other values, since each trial must load the list of ports afresh.
    "ports": Core(["ingestion/values/ports.py"], "tests/ingestion/values/test_ports.py"),
    "matcher": Core(["landing/deals/matching/*.py"], "tests/landing/deals/matching"),
}


def _undecorated(member: Any) -> FunctionType:
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else inspect.unwrap(member)

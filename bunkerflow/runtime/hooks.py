"""How a lower layer calls an upper one: the upper app names a function in its `AppConfig.ready()`.

Functions are named by dotted path and imported on first use, so a command loads no library it does not need.
"""

from collections.abc import Iterator
from typing import Generic, TypeVar

from django.utils.module_loading import import_string

Function = TypeVar("Function")


class Hook(Generic[Function]):
    def __init__(self) -> None:
        self._paths: dict[str, None] = {}

    def add(self, path: str) -> None:
        self._paths[path] = None

    def __iter__(self) -> Iterator[Function]:
        return map(import_string, self._paths)

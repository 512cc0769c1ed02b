"""How a lower layer calls an upper one: the upper app adds a function to a `Hook` in its `AppConfig.ready()`."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from django.utils.module_loading import import_string

T = TypeVar("T")


class Lazy:
    """Stands for a name in a package, and imports it when it is called or read from a hook.

    Every command runs `ready()`, and none should load a library that it does not need. So an app writes:

        if TYPE_CHECKING:
            import landing.store
        else:
            landing = Lazy("landing")

    and then names `landing.store.land` as usual, where mypy and import-linter check it.
    """

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> "Lazy":
        if name.startswith("_"):
            raise AttributeError(name)
        return Lazy(f"{self._path}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return import_string(self._path)(*args, **kwargs)

    def __repr__(self) -> str:
        return f"Lazy({self._path!r})"


def loaded(value: T) -> T:
    """Returns what a `Lazy` stands for, and anything else as it is."""
    found: T = import_string(value._path) if isinstance(value, Lazy) else value
    return found


class Hook(Generic[T]):
    """Yields what the apps have added, in the order of `INSTALLED_APPS`."""

    def __init__(self) -> None:
        self._added: dict[str, T] = {}

    def add(self, value: T) -> None:
        """Adds a function or an object.

        Adding the same again changes nothing, since Django may call `ready()` twice.
        """
        self._added[repr(value)] = value

    def __iter__(self) -> Iterator[T]:
        return map(loaded, self._added.values())

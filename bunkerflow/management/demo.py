"""What `serve --demo` sets up before it listens."""

from collections.abc import Callable

from bunkerflow.runtime.hooks import Hook

# They run at every start, so each must leave alone what a user has changed.
setups: Hook[Callable[[], None]] = Hook()


def set_up() -> None:
    for setup in setups:
        setup()

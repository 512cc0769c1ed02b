from typing import TYPE_CHECKING

from django.apps import AppConfig

from bunkerflow.runtime.hooks import Lazy

if TYPE_CHECKING:
    import landing.closes.store
else:
    landing = Lazy("landing")


class ClosesConfig(AppConfig):
    name = "landing.closes"

    def ready(self) -> None:
        from bunkerflow.audit import kinds

        kinds.vouched_for.add(landing.closes.store.faults)

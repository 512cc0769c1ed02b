from typing import TYPE_CHECKING

from django.apps import AppConfig

from bunkerflow.management import demo
from bunkerflow.runtime.hooks import Lazy

if TYPE_CHECKING:
    import sources.carrier.server
else:
    sources = Lazy("sources")


class CarrierConfig(AppConfig):
    name = "sources.carrier"

    def ready(self) -> None:
        demo.setups.add(sources.carrier.server.start)

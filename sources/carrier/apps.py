from django.apps import AppConfig

from bunkerflow.management import demo


class CarrierConfig(AppConfig):
    name = "sources.carrier"

    def ready(self) -> None:
        demo.setups.add("sources.carrier.server.start")

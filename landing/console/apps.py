from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ConsoleConfig(AppConfig):
    name = "landing.console"

    def ready(self) -> None:
        from landing.console import groups  # it imports models, which cannot be loaded any earlier

        post_migrate.connect(groups.create, sender=self)

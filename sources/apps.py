import os

from django.apps import AppConfig

# These open nothing but made-up trades.
CLIENT_ID, CLIENT_SECRET = "demo", "not-a-secret"


class SourcesConfig(AppConfig):
    name = "sources"

    def ready(self) -> None:
        # Like any source, the demo's names its credentials by variable, and any process may be the one to pull it.
        os.environ.setdefault("DEMO_ERP_CLIENT_ID", CLIENT_ID)
        os.environ.setdefault("DEMO_ERP_CLIENT_SECRET", CLIENT_SECRET)

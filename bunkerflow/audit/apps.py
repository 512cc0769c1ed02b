from typing import TYPE_CHECKING

from django.apps import AppConfig

from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy

if TYPE_CHECKING:
    import bunkerflow.audit.acts
    import bunkerflow.audit.sealing.sealer
else:
    bunkerflow = Lazy("bunkerflow")


class AuditConfig(AppConfig):
    name = "bunkerflow.audit"

    def ready(self) -> None:
        from bunkerflow.audit import kinds

        kinds.registered.add(bunkerflow.audit.acts.ACTS)
        roles.workers.add(bunkerflow.audit.sealing.sealer.workers)

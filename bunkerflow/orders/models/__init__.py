from bunkerflow.orders.models.inbox import Projection, Receipt
from bunkerflow.orders.models.regions import Region, Standing
from bunkerflow.orders.models.steps import Breaker, Step
from bunkerflow.orders.models.stock import Movement, Reservation, Resource
from bunkerflow.orders.models.workflows import Event, PrunedWorkflow, Workflow

__all__ = [
    "Breaker",
    "Event",
    "Movement",
    "Projection",
    "PrunedWorkflow",
    "Receipt",
    "Region",
    "Reservation",
    "Resource",
    "Standing",
    "Step",
    "Workflow",
]

from bunkerflow.orders.models.inbox import Projection, Receipt
from bunkerflow.orders.models.steps import Breaker, Step
from bunkerflow.orders.models.stock import Reservation, Resource
from bunkerflow.orders.models.workflows import Event, Workflow

__all__ = ["Breaker", "Event", "Projection", "Receipt", "Reservation", "Resource", "Step", "Workflow"]

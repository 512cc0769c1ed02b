"""The pages of orders and stock."""

from bunkerflow.orders.admin import stock, workflows

__all__ = ["stock", "workflows"]

"""How an order reaches the layers above it."""

from collections.abc import Callable
from typing import Any

from bunkerflow.runtime.hooks import Hook

# Given a workflow's id and the fields of its trade, inside the transaction that completes the workflow.
completed_trades: Hook[Callable[[str, dict[str, Any]], None]] = Hook()
# Given the fields of a trade and what may be a stock's port and grade, the trade's values that differ, by field.
trade_comparers: Hook[Callable[[dict[str, Any], str, str], dict[str, str]]] = Hook()

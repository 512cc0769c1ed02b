"""The trade in a workflow's payload, which is ingested when the workflow completes."""

import re
from typing import Any

from bunkerflow.contract.problems import Problem
from bunkerflow.orders.errors import Conflict
from bunkerflow.orders.models import Workflow
from bunkerflow.orders.workflow import hooks

_PORT_AND_GRADE = re.compile(r"([A-Z]{2}[A-Z2-9]{3})[-_.]([A-Z0-9]+)(?:[-_.].*)?")


def of(payload: Any) -> dict[str, Any] | None:
    trade = payload.get("trade") if isinstance(payload, dict) else None
    return trade if isinstance(trade, dict) else None


def require_match(workflow: Workflow, resource_id: str) -> None:
    """Refuses a trade of another port or grade than the stock's id names. An id that names neither fits any."""
    trade, named = of(workflow.payload), _PORT_AND_GRADE.fullmatch(resource_id.upper())
    if trade is None or named is None:
        return
    problems = [
        Problem(f"trade.{field}", "trade_mismatch", f"The trade's {field} is {sold}, but the stock is {resource_id}.")
        for compare in hooks.trade_comparers
        for field, sold in compare(trade, named[1], named[2]).items()
    ]
    if problems:
        raise Conflict("trade_mismatch", " ".join(problem.message for problem in problems), problems)


def hand_over(workflow: Workflow) -> None:
    if (trade := of(workflow.payload)) is not None:
        for accept in hooks.completed_trades:
            accept(str(workflow.id), trade)

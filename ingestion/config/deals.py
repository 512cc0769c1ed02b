from decimal import Decimal

from pydantic import Field

from ingestion.config.base import Section


class Deals(Section):
    """How documents are matched into deals."""

    window_days: int = Field(default=5, ge=0, le=366)
    quantity_tolerance_percent: Decimal = Field(default=Decimal(5), ge=0, le=100)
    overdue_days: int = Field(default=14, ge=0, le=100_000)

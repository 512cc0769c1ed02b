from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from ingestion.config.base import Section
from ingestion.values.grades import USUAL_SPELLINGS, GradeList

Grade = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9 ._-]{0,31}$")]
Port = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z]{2}[A-Za-z2-9]{3}$")]


class Rules(Section):
    # The ceilings keep quantity times price within 64 bits, and every amount within 15 digits.
    max_quantity_mt: Decimal = Field(default=Decimal(20_000), gt=0, le=1_000_000)
    min_price_usd_per_mt: Decimal = Field(default=Decimal(10), gt=0)
    max_price_usd_per_mt: Decimal = Field(default=Decimal(5_000), gt=0, le=100_000)
    earliest_trade_date: date = Field(default=date(2000, 1, 1), ge=date(1970, 1, 1))
    grades: tuple[Grade, ...] = Field(default=tuple(USUAL_SPELLINGS), min_length=1)
    grade_spellings: dict[str, Grade] = {}
    extra_ports: frozenset[Port] = frozenset()

    @model_validator(mode="after")
    def _some_price_is_in_range(self) -> Self:
        if self.min_price_usd_per_mt > self.max_price_usd_per_mt:
            raise ValueError("min_price_usd_per_mt is above max_price_usd_per_mt")
        return self

    @model_validator(mode="after")
    def _spellings_name_grades(self) -> Self:
        if unknown := set(self.grade_spellings.values()) - set(self.grades):
            raise ValueError(f"grade_spellings names {', '.join(sorted(unknown))}, which grades does not list")
        return self

    @cached_property
    def grade_list(self) -> GradeList:
        return GradeList(self.grades, self.grade_spellings)

"""The kinds of value that requests about orders carry."""

import re
from decimal import Decimal
from typing import Any

from rest_framework import serializers

from bunkerflow.orders import tonnes

_LARGEST_AMOUNT = Decimal(10**12)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Text(serializers.CharField):
    """An address may have several lines."""

    default_error_messages = {"invalid_text": "Control characters are not allowed."}

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=200, **options)

    def to_internal_value(self, data: Any) -> str:
        if _CONTROL.search(text := super().to_internal_value(data)):
            self.fail("invalid_text")
        return text


class Amount(serializers.DecimalField):
    """Never rounded: more places than it can hold are refused, unless they are zeros."""

    def __init__(self, places: int, *, allow_zero: bool = False, **options: Any) -> None:
        self._last_place = Decimal(1).scaleb(-places)
        least = Decimal(0) if allow_zero else self._last_place
        super().__init__(None, places, min_value=least, max_value=_LARGEST_AMOUNT, **options)
        self._places = places

    def validate_precision(self, value: Decimal) -> Decimal:
        if value.copy_abs() <= _LARGEST_AMOUNT and value != value.quantize(self._last_place):
            self.fail("max_decimal_places", max_decimal_places=self._places)
        return value

    def quantize(self, value: Decimal) -> Decimal:
        """Leaves a value out of range to the validators, which name the limit."""
        return value.quantize(self._last_place) if value.copy_abs() <= _LARGEST_AMOUNT else value


def quantity(*, allow_zero: bool = False) -> Amount:
    return Amount(tonnes.PLACES, allow_zero=allow_zero, help_text="Tonnes.")

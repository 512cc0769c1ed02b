from collections.abc import Callable
from typing import Any

from django import forms


class CheckedField(forms.CharField):
    """A name that a function checks and spells, or refuses with a `ValueError`."""

    def __init__(self, check: Callable[[str], str], **options: Any) -> None:
        super().__init__(max_length=64, **options)
        self._check = check

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return text and self._check(text)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

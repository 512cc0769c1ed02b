"""Refuses the names that a route does not know. Passed over, a misspelt filter or `dryRun` would act on everything."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail

from bunkerflow.contract.problems import Problem, quote

_MOST_LISTED = 20


def unknown(given: Iterable[str], known: Collection[str]) -> list[Problem]:
    """Returns one problem for each name that is not known, with the nearest that is."""
    strangers = islice((name for name in given if name not in known), _MOST_LISTED)
    return [Problem(quote(name)[1:-1], "unknown_parameter", _advice(name, known)) for name in strangers]


def _advice(name: str, known: Collection[str]) -> str:
    if not known:
        return f"{quote(name)} is unknown: nothing is expected here."
    spellings = {each.lower(): each for each in known}
    [nearest] = get_close_matches(name[:100].lower(), spellings, n=1, cutoff=0)
    return f"{quote(name)} is unknown. The nearest name is {spellings[nearest]}, of {', '.join(known)}."


class Shape(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        """Reports unknown names together with whatever else is wrong."""
        problems = unknown(data, self.fields) if isinstance(data, dict) else []
        errors: dict[str, Any] = {each.field: [ErrorDetail(each.message, each.code)] for each in problems}
        try:
            values = super().to_internal_value(data)
        except serializers.ValidationError as error:
            errors.update(error.detail)  # type: ignore[arg-type]
        if errors:
            raise serializers.ValidationError(errors)
        return values

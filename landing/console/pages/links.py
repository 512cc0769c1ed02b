"""Addresses within the console. A sender's text goes in the query, where no character has a meaning of its own."""

from django.urls import reverse


def letter(letter_id: int) -> str:
    return reverse("admin:messaging_deadletter_change", args=[letter_id])


def letters(**query: str) -> str:
    return _with_query("admin:messaging_deadletter_changelist", query)


def mend(**query: str) -> str:
    return _with_query("console:mend", query)


def trade(source: str, record_id: str) -> str:
    return _with_query("console:trade", {"source": source, "id": record_id})


def _with_query(route: str, query: dict[str, str]) -> str:
    return reverse(route, query={name: value.encode(errors="replace") for name, value in query.items() if value})

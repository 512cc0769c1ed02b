"""How the console's pages write times, amounts and a sender's text."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from bunkerflow.contract import printable
from ingestion.repair import advice
from landing.console.pages import links

register = template.Library()

register.filter("shown", printable.of_value)
register.filter("as_text", printable.of_bytes)
register.simple_tag(advice.on, name="advice_on")
register.simple_tag(links.letter, name="letter_url")
register.simple_tag(links.letters, name="letters_url")
register.simple_tag(links.mend, name="mend_url")
register.simple_tag(links.trade, name="trade_url")

_TONES = {
    "good": {"resolved", "succeeded", "accepted", "amended", "active", "delivered"},
    "bad": {"open", "failed", "rejected", "failing", "silent", "stopped"},
    "warn": {"interrupted", "drifted", "stale"},
}


@register.filter
def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    is_recent = timezone.now() - moment < timedelta(minutes=1)
    return _time(moment, "just now" if is_recent else f"{timesince(moment, depth=1)} ago")


@register.filter
def utc(moment: datetime | None, precision: str = "seconds") -> str:
    return _time(moment, moment.replace(tzinfo=None).isoformat(" ", precision)) if moment else ""


@register.filter
def amount(value: Any, places: int | None = None) -> str:
    """Writes an amount with thousands marks and, without `places`, every digit that is not a trailing zero."""
    if value is None or value == "":
        return ""
    number = Decimal(value)
    return f"{number.normalize():,f}" if places is None else f"{number:,.{places}f}"


@register.filter
def badge(word: str) -> str:
    tone = next((tone for tone, words in _TONES.items() if word.lower() in words), "plain")
    return format_html('<span class="bf-badge bf-{}">{}</span>', tone, word)


def _time(moment: datetime, words: str) -> str:
    exact = moment.isoformat(timespec="seconds")
    return format_html('<time datetime="{0}" title="{0}">{1}</time>', exact, words)

"""What kind of document a stored trade is by the configuration now in force, as conditions on `LandedEvent`."""

from collections.abc import Callable

from django.db.models import Q

from bunkerflow.contract.fields import Document
from ingestion import config
from ingestion.config.source import Source
from landing.models import LandedEvent

_NOTHING = Q(pk__in=[])


def of_kind(wanted: Document) -> Q:
    declared = config.current().documents
    own = Q(document=wanted.value) | (Q(document=None) if wanted is Document.ORDER else _NOTHING)
    sources = [name for name, source in declared.items() if source.document is wanted]
    return Q(source_system__in=sources) | (own & ~Q(source_system__in=list(declared)))


def fee_lines() -> Q:
    """Asks the database for the products' spellings, if a source lists fees."""
    listing = {name: each for name, each in config.current().documents.items() if each.fees}
    return of_kind(Document.INVOICE) & (Q(quantity_mt=None) | _spelt("product", listing, Source.is_fee_product))


def credit_lines() -> Q:
    """Asks the database for the invoice types' spellings, if a source lists credit types."""
    negative = Q(quantity_mt__lt=0) | Q(amount_usd__lt=0)
    # A line of one of the usual credit types was stored with a negative amount.
    listing = {name: each for name, each in config.current().documents.items() if each.credit_types}
    return of_kind(Document.INVOICE) & (negative | _spelt("invoice_type", listing, Source.is_credit_type))


def counts_in_summary() -> Q:
    """Leaves out deliveries, fees and credits, and whatever was stored as one and so has no value."""
    return Q(total_usd__gte=0) & ~(of_kind(Document.DELIVERY) | fee_lines() | credit_lines())


def _spelt(column: str, sources: dict[str, Source], is_meant: Callable[[Source, str | None], bool]) -> Q:
    """Matches the stored spellings that a source's settings name. A database cannot compare them as we do."""
    stored = LandedEvent.objects.filter(source_system__in=list(sources)).values_list("source_system", column).distinct()
    found = [Q(source_system=name) & Q((column, text)) for name, text in stored if is_meant(sources[name], text)]
    return Q(_NOTHING, *found, _connector=Q.OR)

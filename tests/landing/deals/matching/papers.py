"""Documents to vary, as the matcher is given them. Each is named by one letter, which is its record id."""

from datetime import date, timedelta
from decimal import Decimal

from landing.deals.matching.documents import Document, Price, Settings
from landing.deals.matching.matcher import match


def day(number):
    return date(2026, 8, 8) + timedelta(number)


def euros(amount, usd):
    return Price(Decimal(usd), "EUR", Decimal(amount))


def paper(name, kind, side, source, tonnes=1000, price=None, on=0, **changes):
    if price and not isinstance(price, Price):
        price = Price(Decimal(price), "USD", Decimal(price))
    usd = Decimal(tonnes) * price.usd * (-1 if changes.get("is_credit") else 1) if price else Decimal(0)
    fields = {"reference": "T-1", "vessel": "1", "port": "SGSIN", "product": "VLSFO", "traded_on": day(-7), "usd": usd}
    fields |= {"tonnes": Decimal(tonnes), "price": price, "delivery_date": None if on is None else day(on)}
    return Document(key=(source, name), kind=kind, side=side, **fields | changes)


def sale(name, source="desk", price=612, **changes):
    return paper(name, "order", "sell", source, price=price, **changes)


def purchase(name, source="desk", price=600, **changes):
    return paper(name, "order", "buy", source, price=price, **changes)


def note(name, source="barge", **changes):
    return paper(name, "delivery", None, source, **changes)


def invoice(name, side="sell", source="erp", price=612, **changes):
    return paper(name, "invoice", side, source, price=price, **changes)


def credit(name, **changes):
    return invoice(name, is_credit=True, **changes)


def fee(name, usd=1500, **changes):
    lacking = {"vessel": "", "port": "", "product": "", "tonnes": 0, "price": None}
    return invoice(name, is_fee=True, usd=Decimal(usd), **lacking | changes)


def matched(documents, decisions=(), **settings):
    return match(documents, Settings(**{"sources": ["desk", "barge", "erp"]} | settings), decisions)


def names(documents):
    return "".join(each.key[1] for each in documents)


def layout(found):
    """Such as "ds t no_order:e": each deal's documents, then each unmatched one with its code."""
    deals = sorted("".join(sorted(names(deal.documents))) for deal in found.deals)
    return " ".join(deals + sorted(f"{each.code}:{names(each.documents)}" for each in found.breaks if not each.deal))

"""A key's rate, shared by all processes: a bucket that holds a minute's requests and refills evenly."""

from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Coalesce, Greatest, Now

from bunkerflow.web.models import ApiKey

_PERIOD = timedelta(minutes=1)


def spend(key: ApiKey) -> timedelta | None:
    """Takes one request from the rate or, if it is used up, returns how long until there is room for one.

    One statement checks and takes, by the database's clock, so racing requests cannot both have the last.
    """
    if not key.rate:
        return None
    cost, row = _PERIOD / key.rate, ApiKey.objects.filter(pk=key.pk)
    has_room = Q(rate_used_until=None) | Q(rate_used_until__lte=Now() + (_PERIOD - cost))
    if row.filter(has_room).update(rate_used_until=Greatest(Coalesce("rate_used_until", Now()), Now()) + cost):
        return None
    used_until, now = row.values_list("rate_used_until", Now()).get()
    wait: timedelta = used_until - now - (_PERIOD - cost)
    return wait

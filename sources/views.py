from collections.abc import Callable
from functools import wraps
from itertools import islice
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from bunkerflow.contract import jsontext
from sources import trades

_MAX_COUNT = 200

View = Callable[..., HttpResponse]


def simulated(*methods: str) -> Callable[[View], View]:
    """The view exists only in the demo, and like an outside system it knows nothing of keys or envelopes."""

    def decorate(view: View) -> View:
        @csrf_exempt
        @wraps(view)
        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not settings.BUNKERFLOW_DEMO_URL:
                raise Http404
            if request.method not in methods:
                return json_reply({"error": f"use {' or '.join(methods)}"}, 405)
            return view(request, **kwargs)

        return guarded

    return decorate


def json_reply(body: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(jsontext.dumps(body), "application/json", status)


@simulated("GET")
def feed(request: HttpRequest, system: str, spell: Callable[[trades.Trade, int], Any]) -> HttpResponse:
    try:
        count, seed = int(request.GET.get("count", 10)), int(request.GET.get("seed", 0))
    except ValueError:
        return json_reply({"error": "count and seed must be whole numbers"}, 400)
    wanted = islice(trades.generate(system, seed), max(0, min(count, _MAX_COUNT)))
    return json_reply([spell(trade, seed) for trade in wanted])

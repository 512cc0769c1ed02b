"""The console's pages with a million events and a hundred thousand open dead letters."""

import re
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from html import unescape

import requests

from benchmarks.bench import Bench, Figure, query
from tests.support.trades import submission

PASSWORD = "only-for-this-run"
GROUP = "source=erp&kind=record&field=port&code=invalid_locode"
PAGES = {
    "Overview": "",
    "Overview's charts, 30 days": "charts/?period=month",
    "Dead letters": "messaging/deadletter/",
    "Dead letters of one group": f"messaging/deadletter/?state=open&{GROUP}",
    "Dead letters, searched": "messaging/deadletter/?q=BAD-77777",
    "One dead letter": "messaging/deadletter/50000/change/",
    "Mend a group of 80,000": f"mend/?{GROUP}",
    "Mend one spelling in it": f"mend/?{GROUP}&value=Rdam",
    "Latest trades": "trades/",
    "Search by reference": "trades/?q=REF-777777",
    "Search by vessel": "trades/?q=9000777",
    "One trade": "trades/history/?source=desk&id=real",
    "Sources": "sources/",
    "Audit log": "audit/auditentry/",
}

# One batch for every ten events, over 30 days. Each twentieth event amends the one before it.
FILL = """
INSERT INTO ingestion_batch (source, channel, origin, received_at, received, accepted, duplicate, rejected, raw_records)
SELECT 'erp', 'Batch', 'fill', now() - (100000 - n) * interval '25 s', 12, 10, 1, 1, ''
FROM generate_series(1, 100000) n;

CREATE TEMP VIEW made AS SELECT n, 'R-' || n - (n % 20 = 0)::int AS id, 1 + (n % 20 = 0)::int AS revision,
  now() - n * interval '2.5 s' AS at FROM generate_series(1, 1000000) n;

INSERT INTO ingestion_revision (record_id, source, number, digest, version, occurred_on, arrived_at, batch_id, position)
SELECT id, 'erp', revision, '', '', at::date, at, 1 + n / 10, 0 FROM made;

INSERT INTO landing_landedevent (event_id, event_type, schema_version, source_system, source_record_id, revision,
  channel, occurred_at_utc, ingested_at_utc, trade_reference, vessel_imo, port, product, quantity_mt, price_usd_per_mt,
  total_usd, counterparty, traded_at_utc, landing_id)
SELECT md5(n::text)::uuid, 'bunker.trade.recorded', 1, 'erp', id, revision, 'Batch', at, at, 'REF-' || n,
  (9000000 + n % 5000)::text, 'SG' || 100 + n % 97, (ARRAY['VLSFO', 'HSFO', 'MGO'])[1 + n % 3], 1000, 600, 600000,
  'Skagen Marine Fuels', at, 1 FROM made;

UPDATE messaging_counter SET value = value + 1000000 WHERE name = 'landed_events';

INSERT INTO messaging_deadletter (fingerprint, kind, source, record_id, channel, origin, code, details, causes, raw,
  fields_json, context, state, times_seen, first_seen_at, last_seen_at)
SELECT md5(n::text), kind, CASE WHEN n % 5 = 0 THEN 'agent-' || n % 40 ELSE 'erp' END, 'BAD-' || n, channel, origin,
  code, details, causes, body, body, context, state, 1, now(), now()
FROM messaging_deadletter, generate_series(2, 100000) n, convert_to(replace(replace(convert_from(fields_json, 'UTF8'),
  'T-1', 'BAD-' || n), 'Spore', CASE WHEN n % 7 = 0 THEN 'Rdam' ELSE 'Spore' END), 'UTF8') body;

INSERT INTO audit_auditentry (at, actor, action, subject, before, after)
SELECT now(), 'admin', 'replay', 'dead letter ' || n, '{}', '{}' FROM generate_series(1, 100000) n;
"""


def with_a_million_events(bench: Bench) -> Iterator[Figure]:
    with bench.site() as site:
        site.serve("--api-only", BUNKERFLOW_ADMIN_PASSWORD=PASSWORD)
        site.api.post("/ingest/batch", [submission("real"), submission("BAD-1", "erp", port="Spore")])
        query(site, FILL)
        query(site, "VACUUM ANALYZE")
        yield from _walk(f"{site.api.url}/admin/")


def _walk(url: str) -> Iterator[Figure]:
    browser = requests.Session()
    browser.trust_env = False

    def post(path: str, **form: str) -> requests.Response:
        return browser.post(url + path, form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

    browser.get(f"{url}login/")
    post("login/", username="admin", password=PASSWORD)
    for label, path in PAGES.items():
        yield _timed(label, partial(browser.get, url + path))
    preview = partial(post, f"mend/?{GROUP}", fix="alias", spelling="Spore", meaning="SGSIN")
    yield _timed("Preview of 2,000", preview, 3)
    token = unescape(re.search(r'name="run" value="([^"]+)"', preview().text)[1])
    yield _timed("Replaying them", partial(post, "mend/run/", run=token), 1)


def _timed(label: str, call: Callable[[], requests.Response], times: int = 5) -> Figure:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        reply = call()
        seconds.append(time.perf_counter() - started)
        if reply.status_code != 200 or "/login/" in reply.url:
            raise RuntimeError(f"{label} answered {reply.status_code} at {reply.url}")
    return Figure(label, statistics.median(seconds) * 1000, 0, "ms")

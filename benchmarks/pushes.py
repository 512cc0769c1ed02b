"""Single `POST /ingest` calls over 16 connections, beside a plain view under two gunicorn workers."""

import asyncio
import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from itertools import islice

from benchmarks.bench import PEER_PYTHON, PEERS, Bench, Figure, Run, query, rate
from tests.support.api import Api
from tests.support.programs import eventually
from tests.support.site import Site
from tests.support.trades import submission

_CONNECTIONS = 16
_WARM_UP = 200
_LENGTH = re.compile(rb"content-length: (\d+)")


def against_a_plain_view(bench: Bench) -> Iterator[Figure]:
    calls = bench.sized(5_000)
    rounds = [(_ours(bench, calls), _plain(bench, calls)) for _ in range(bench.rounds)]
    ours, plain = (rate(calls, runs) for runs in zip(*rounds, strict=True))
    yield Figure("Single pushes, against a plain view", ours, plain, "calls/s", at_least=1)


def _ours(bench: Bench, calls: int) -> Run:
    with bench.site() as site:
        site.serve()
        return _push(site, calls, "landing_landedevent")


def _plain(bench: Bench, calls: int) -> Run:
    with bench.site(migrated=False) as site:
        subprocess.run([PEER_PYTHON, PEERS / "plain_view.py"], env=site.env, check=True)
        options = ["--workers", "2", "--bind", f"127.0.0.1:{site.port}", "--chdir", PEERS]
        server = site.spawn([PEER_PYTHON, "-m", "gunicorn", *options, "plain_view:application"])
        eventually(lambda: socket.create_connection(("127.0.0.1", site.port)).close() is None)
        try:
            return _push(site, calls, "plain_trade")
        finally:
            server.stop()


def _push(site: Site, calls: int, table: str) -> Run:
    requests = map(_request, range(_WARM_UP + calls))
    asyncio.run(_send_all(site.port, islice(requests, _WARM_UP)))
    prepared, started = list(requests), time.perf_counter()
    asyncio.run(_send_all(site.port, iter(prepared)))
    run = Run(time.perf_counter() - started)
    if (stored := query(site, f"SELECT count(*) FROM {table}")[0]) != _WARM_UP + calls:
        raise RuntimeError(f"{table} holds {stored} rows")
    return run


def _request(number: int) -> bytes:
    body = json.dumps(submission(f"P-{number}", tradeReference=f"D-{number}"))
    headers = f"Host: 127.0.0.1\r\nX-Api-Key: {Api.KEY}\r\nContent-Type: application/json\r\n"
    return f"POST /ingest HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()


async def _send_all(port: int, requests: Iterator[bytes]) -> None:
    await asyncio.gather(*(_send_in_turn(port, requests) for _ in range(_CONNECTIONS)))


async def _send_in_turn(port: int, requests: Iterator[bytes]) -> None:
    """Bare streams, since a full HTTP client would take the cores that are being measured."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for request in requests:
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        if not head.startswith(b"http/1.1 202"):
            raise RuntimeError(head)
        await (reader.readexactly(int(length[1])) if (length := _LENGTH.search(head)) else reader.read())
        if b"connection: close" in head:
            writer.close()
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.close()

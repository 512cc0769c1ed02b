"""Who this region is, whether it may sell, and signing its statement."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.orders.errors import Conflict, Unavailable
from bunkerflow.orders.models import Region, Standing
from bunkerflow.orders.regions import config, statements, tallies, witness
from bunkerflow.orders.regions.statements import Entry, Statement

log = structlog.get_logger(__name__)

Phase = Standing.Phase

process_has_joined = threading.Event()
_RETRY_SECONDS = 5


@contextmanager
def locked() -> Iterator[Standing]:
    """A transaction with the standing, after checking that the database is not a restored one."""
    name = config.required().name
    with transaction.atomic():
        standing = Standing.objects.select_for_update().first() or _create(name)
        if standing.name != name:
            _rename(standing, name)
        if not witness.vouches_for(standing):
            standing.origin = witness.origin()
            sign(standing, tallies.entries())
            begin_catching_up(standing, "The database is a copy, or was restored from a backup.")
        elif not process_has_joined.is_set():
            _begin_listening(standing)
        transaction.on_commit(process_has_joined.set)
        yield standing


def current() -> Standing | None:
    """The standing, or None if this installation is no region."""
    if config.current() is None:
        return None
    with locked() as standing:
        return standing


def why_not_selling(standing: Standing) -> Unavailable | None:
    if standing.phase == Phase.CATCHING_UP:
        message = (
            f"{standing.name} was restored from a backup or copied, and sells nothing until it has heard from "
            f"{', '.join(unheard(standing)) or 'its peers'}."
        )
        return Unavailable("catching_up", message, _RETRY_SECONDS)
    if standing.phase == Phase.DISPLACED:
        message = (
            f"Another installation runs as {standing.name}, so this one sells nothing. Give this one a name of its "
            "own or, if it is the only copy left, run `bunkerflow regions resume`."
        )
        return Unavailable("region_displaced", message)
    return None


def unheard(standing: Standing) -> list[str]:
    """The peers that have not answered since this region last started, or found that it was restored."""
    answered = Region.objects.filter(answered=standing.challenge).values_list("name", flat=True)
    return sorted(config.required().peers.keys() - set(answered))


def begin_catching_up(standing: Standing, reason: str) -> None:
    if standing.phase != Phase.DISPLACED:
        log.warning("region_catching_up", detail=reason)
        _enter(standing, Phase.CATCHING_UP)
        advance(standing)


def advance(standing: Standing) -> None:
    """Ends listening once any peer has answered, and catching up once all have."""
    if standing.phase == Phase.CATCHING_UP and not unheard(standing):
        _take_over(standing, f"region {standing.name}", "catch up")
    elif standing.phase == Phase.LISTENING and Region.objects.filter(answered=standing.challenge).exists():
        standing.phase = Phase.IN_STEP
        standing.save()


def displace(standing: Standing) -> None:
    log.error("region_displaced", detail=f"Another installation runs as {standing.name}.")
    standing.phase = Phase.DISPLACED
    standing.save()


def resume(by: str) -> bool:
    """Sells again at an operator's word, without waiting for anyone. Returns whether selling had stopped."""
    with locked() as standing:
        if has_stopped := why_not_selling(standing) is not None:
            _take_over(standing, by, "resume selling")
        return has_stopped


def publish(standing: Standing) -> None:
    """Signs the stock as it stands, if that is news and this region knows that its own history is whole."""
    if standing.phase == Phase.IN_STEP:
        signed, entries = own_statement(standing), tallies.entries()
        if signed != Statement(standing.name, standing.generation, standing.version, entries):
            sign(standing, entries)


def own_statement(standing: Standing) -> Statement:
    return statements.decode(Region.objects.get(name=standing.name).statement, Statement)


def sign(standing: Standing, entries: dict[str, Entry]) -> None:
    standing.version += 1
    standing.save()
    statement = Statement(standing.name, standing.generation, standing.version, entries)
    statements.store(standing.name, statements.sign(statement, standing.private_key))
    transaction.on_commit(_tell_witness)


def has_met_a_peer() -> bool:
    return Region.objects.exclude(heard_at=None).exists()


@transaction.atomic
def _tell_witness() -> None:
    witness.note(Standing.objects.get().version)


def _create(name: str) -> Standing:
    defaults = {
        "name": name,
        "private_key": statements.new_private_key(),
        "challenge": secrets.token_hex(16),
        "origin": witness.origin(),
    }
    standing, is_new = Standing.objects.select_for_update().get_or_create(id=1, defaults=defaults)
    if is_new:
        witness.note(0)
        sign(standing, tallies.entries())
    return standing


def _rename(standing: Standing, name: str) -> None:
    if has_met_a_peer():
        message = (
            f"This database is the region {standing.name}, but [region] names {name}. A region keeps its name, and a "
            "new one starts with a database of its own: a copy would double the stock."
        )
        raise Conflict("region_renamed", message)
    Region.objects.all().delete()
    standing.name = name
    if standing.phase == Phase.DISPLACED:
        standing.phase = Phase.IN_STEP
    sign(standing, tallies.entries())


def _begin_listening(standing: Standing) -> None:
    """Signs what was done before this start. Should a peer know of more, what is done from now on is added to that."""
    publish(standing)
    _enter(standing, Phase.LISTENING if standing.phase == Phase.IN_STEP else standing.phase)


def _enter(standing: Standing, phase: str) -> None:
    standing.phase, standing.challenge, standing.has_called_peers = phase, secrets.token_hex(16), False
    standing.save()


def _take_over(standing: Standing, by: str, action: str) -> None:
    """Begins a generation, at which any other copy of this region stops. The clock keeps two copies' apart."""
    before = {"phase": standing.phase, "unheard": unheard(standing)}
    standing.phase, standing.generation = Phase.IN_STEP, max(standing.generation + 1, time.time_ns() // 1_000_000)
    publish(standing)
    trail.record(by, action, f"region {standing.name}", before=before, after={"phase": standing.phase})

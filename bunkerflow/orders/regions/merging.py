"""Writes a message for a peer, and takes one in: all of it or none."""

from django.db.models import Q
from django.utils import timezone

from bunkerflow.orders.errors import Conflict
from bunkerflow.orders.models import Region, Resource, Standing
from bunkerflow.orders.regions import config, counter, recovery, statements
from bunkerflow.orders.regions import standing as standings
from bunkerflow.orders.regions.counter import NOTHING, Counter
from bunkerflow.orders.regions.statements import InvalidState, Message, Signed, Statement
from bunkerflow.orders.stock import resources

NAME_TAKEN = "region_name_taken"


def compose(to: str) -> Message:
    with standings.locked() as standing:
        standings.publish(standing)
        rows = {str(row.name): row for row in Region.objects.all()}
    return Message(
        sender=standing.name,
        to=to,
        public_key=rows[standing.name].public_key,
        challenge=standing.challenge,
        answering=rows[to].challenge if to in rows else "",
        statements=[Signed(row.public_key, row.statement, row.signature) for row in rows.values() if row.statement],
    )


def take(message: Message) -> None:
    """Merges a peer's message. Any order, and any number of repeats, gives the same stock."""
    verified = [(statements.verify(each), each) for each in message.statements]
    heard = {statement.region: statement for statement, _ in verified}
    signed = {statement.region: each for statement, each in verified}
    if len(heard) < len(message.statements):
        raise InvalidState("it has two statements of one region")
    with standings.locked() as standing:
        _check_names(standing, message, signed)
        known = statements.stored()
        newer = {name: each for name, each in heard.items() if name != standing.name and _is_news(each, known)}
        merged = statements.counters((known | newer).values())
        # This region's own tally is left out of the judgement: if it is overdrawn, hearing so is how it gets mended.
        for counters in (statements.counters(heard.values()), _with_own(merged, heard.get(standing.name))):
            _check_bounds(counters, but=standing.name)

        for name in newer:
            statements.store(name, signed[name])
        _credit(standing.name, merged, list(heard.values()))
        if standing.name in heard:
            recovery.absorb(standing, heard[standing.name])
        contact = {"public_key": message.public_key, "challenge": message.challenge, "heard_at": timezone.now()}
        answer = {"answered": message.answering} if message.answering == standing.challenge else {}
        Region.objects.update_or_create(name=message.sender, defaults=contact | answer)
        standings.advance(standing)


def _check_names(standing: Standing, message: Message, signed: dict[str, Signed]) -> None:
    if message.to != standing.name:
        raise Conflict("wrong_region", f"This is the region {standing.name}, not {message.to}. Check the peer's url.")
    if message.sender in config.required().retired:
        raise Conflict("region_retired", f"{standing.name} lists {message.sender} as retired.")
    if not message.public_key:
        raise InvalidState("it has no key")
    keys = dict(Region.objects.filter(~Q(public_key="")).values_list("name", "public_key"))
    if message.sender == standing.name or keys.setdefault(message.sender, message.public_key) != message.public_key:
        raise Conflict(NAME_TAKEN, f"{standing.name} knows another installation as {message.sender}.")
    for name, each in signed.items():
        if keys.get(name, each.public_key) != each.public_key:
            raise InvalidState(f"the statement of {name} is signed by another installation than the one known here")


def _is_news(statement: Statement, known: dict[str, Statement]) -> bool:
    """Whether the statement follows the known one. Raises `InvalidState` if it takes back what that one counted."""
    earlier = known.get(statement.region)
    if earlier is None:
        return True
    if (statement.generation, statement.version) <= (earlier.generation, earlier.version):
        return False
    for shared_id, entry in earlier.resources.items():
        later = statement.resources.get(shared_id)
        if entry.tally.beyond(later.tally if later else NOTHING) != NOTHING:
            raise InvalidState(f"{statement.region} takes back what it has already done with {entry.id}")
    return True


def _with_own(merged: dict[str, Counter], own: Statement | None) -> dict[str, Counter]:
    """Adds the peer's copy of this region's statement, which after a restore has gifts that this region forgot."""
    copies = statements.counters([own] if own else [])
    return {each: counter.merge(merged.get(each, {}), copies.get(each, {})) for each in merged | copies}


def _check_bounds(counters: dict[str, Counter], but: str) -> None:
    for shared_id, tallies in counters.items():
        for region in tallies.keys() - {but}:
            if not counter.is_sound(tallies, region):
                raise InvalidState(f"{region} spends more of {shared_id} than it ever held")
        if counter.gotten(tallies, but) > counter.MOST_KG:
            raise InvalidState(f"it gives more of {shared_id} than can be counted")


def _credit(region: str, merged: dict[str, Counter], heard: list[Statement]) -> None:
    """Creates the resources that are new here, and adds to this region's shares what it has been given."""
    entries = {shared_id: entry for statement in heard for shared_id, entry in statement.resources.items()}
    credited = dict(Resource.objects.values_list("shared_id", "gotten_kg"))
    for shared_id, entry in sorted(entries.items()):
        gotten = counter.gotten(merged.get(shared_id, {}), region)
        if gotten > credited.get(shared_id, -1):
            resource, _ = resources.lock_shared(entry.id, entry.name)
            resource.available_kg += gotten - resource.gotten_kg
            resource.total_kg += gotten - resource.gotten_kg
            resource.gotten_kg = gotten
            resources.save(resource)

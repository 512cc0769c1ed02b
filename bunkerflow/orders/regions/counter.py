"""The bounded counter of Balegas et al. (SRDS 2015), in whole kilograms.

Each region writes only its own tally, whose counts only ever grow, and spends only its share: what it added and was
given, less what it gave and spent. A gift counts for the giver at once and for the taker once it has heard, so a late
or lost message can leave fuel unsold, but never sell it twice.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Annotated

import msgspec

MOST_KG = 2**60
Kilograms = Annotated[int, msgspec.Meta(ge=0, le=MOST_KG)]


class Tally(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """All that one region has ever done with one resource."""

    added: Kilograms = 0
    removed: Kilograms = 0
    taken: Kilograms = 0
    """Every reservation, however it ended."""
    released: Kilograms = 0
    consumed: Kilograms = 0
    given: dict[str, Kilograms] = {}

    @property
    def reserved(self) -> int:
        return self.taken - self.released - self.consumed

    def __add__(self, other: "Tally") -> "Tally":
        return self._combine(other, operator.add)

    def __or__(self, other: "Tally") -> "Tally":
        return self._combine(other, max)

    def beyond(self, other: "Tally") -> "Tally":
        """What this one counts and the other does not."""
        return self._combine(other, lambda mine, theirs: max(0, mine - theirs))

    def _combine(self, other: "Tally", by: Callable[[int, int], int]) -> "Tally":
        given = {to: by(self.given.get(to, 0), other.given.get(to, 0)) for to in self.given | other.given}
        return Tally(
            by(self.added, other.added),
            by(self.removed, other.removed),
            by(self.taken, other.taken),
            by(self.released, other.released),
            by(self.consumed, other.consumed),
            {to: kilograms for to, kilograms in given.items() if kilograms},
        )


NOTHING = Tally()
Counter = Mapping[str, Tally]


class Overdrawn(Exception):
    """A region would spend what it never held."""


def merge(one: Counter, other: Counter) -> Counter:
    return {region: one.get(region, NOTHING) | other.get(region, NOTHING) for region in {*one, *other}}


def gotten(counter: Counter, region: str) -> int:
    return sum(tally.given.get(region, 0) for giver, tally in counter.items() if giver != region)


def share(counter: Counter, region: str) -> int:
    """What the region may still reserve, remove or give."""
    own = counter.get(region, NOTHING)
    return own.added + gotten(counter, region) - own.removed - sum(own.given.values()) - own.reserved - own.consumed


def is_sound(counter: Counter, region: str) -> bool:
    """Whether the region has spent only what it held, and settled only what it reserved."""
    own = counter.get(region, NOTHING)
    return share(counter, region) >= 0 and own.reserved >= 0 and region not in own.given


def apply(counter: Counter, region: str, change: Tally) -> Counter:
    """The counter after the region has made a change. Raises `Overdrawn` if its share does not cover that."""
    changed = {**counter, region: counter.get(region, NOTHING) + change}
    if not is_sound(changed, region):
        raise Overdrawn(region)
    return changed

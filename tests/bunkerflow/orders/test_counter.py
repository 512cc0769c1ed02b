"""The bounded counter, under schedules that no real network would be kind enough to avoid."""

import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bunkerflow.orders.regions import counter
from bunkerflow.orders.regions.counter import Overdrawn, Tally

pytestmark = pytest.mark.only_on("sqlite")

REGIONS = ["sg", "nl", "us"]
amounts, names = st.integers(0, 9), st.sampled_from(REGIONS)
tallies = st.builds(Tally, *[amounts] * 5, st.dictionaries(names, st.integers(1, 9)))
counters = st.dictionaries(names, tallies)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(counters, counters, counters)
def test_merging_is_commutative_associative_and_idempotent(a, b, c):
    assert counter.merge(a, b) == counter.merge(b, a)
    assert counter.merge(counter.merge(a, b), c) == counter.merge(a, counter.merge(b, c))
    assert counter.merge(a, a) == a


def plain_apply(state, region, change):
    """A merged counter without shares: a region may spend whatever it believes to be left anywhere."""
    changed = {**state, region: state.get(region, Tally()) + change}
    if sum(each.added - each.removed - each.reserved - each.consumed for each in changed.values()) < 0:
        raise Overdrawn
    return changed


def play(seed, apply):
    """Returns the most that was ever sold beyond the fuel there was, the regions' states, and the fuel left."""
    chance, states, in_flight = random.Random(seed), {name: {} for name in REGIONS}, []
    held, fuel, oversold = {name: [] for name in REGIONS}, 0, 0
    for _ in range(150):
        region, other = chance.sample(REGIONS, 2)
        amount = chance.randint(1, 30)
        action = chance.choice(["added", "removed", "taken", "taken", "given", "end", "send", "deliver", "restart"])
        if action == "send":
            in_flight.append((other, states[region]))
        elif action == "deliver" and in_flight:  # any one, any number of times, or never
            to, state = chance.choice(in_flight)
            states[to] = counter.merge(states[to], state)
        elif action == "restart":
            states[region] = msgspec.json.decode(msgspec.json.encode(states[region]), type=dict[str, Tally])
        elif action == "end" and held[region]:
            ending, amount = chance.choice(["released", "consumed"]), held[region].pop()
            states[region] = {**states[region], region: states[region][region] + Tally(**{ending: amount})}
            fuel += amount * (ending == "released")
        elif action in ("added", "removed", "taken", "given"):
            change = Tally(**{action: {other: amount} if action == "given" else amount})
            try:
                states[region] = apply(states[region], region, change)
            except Overdrawn:
                continue
            fuel += change.added - change.removed - change.taken
            held[region] += [amount] * (action == "taken")
        oversold = max(oversold, -fuel)
    return oversold, list(states.values()), fuel


def test_the_regions_never_sell_more_than_there_is_and_end_the_same():
    for seed in range(200):
        oversold, (a, b, c), fuel = play(seed, counter.apply)
        assert oversold == 0, seed
        assert all(counter.is_sound(state, region) for state in (a, b, c) for region in REGIONS), seed
        merged = counter.merge(counter.merge(a, b), c)
        assert merged == counter.merge(c, counter.merge(a, counter.merge(b, a))), seed
        assert sum(counter.share(merged, region) for region in REGIONS) == fuel, seed


def test_a_plain_counter_oversells_under_the_same_schedules():
    assert any(play(seed, plain_apply)[0] for seed in range(200))


def test_tallies_add_and_subtract_count_by_count():
    one, other = Tally(added=9, taken=2, given={"nl": 3}), Tally(added=4, taken=5, given={"us": 1})
    assert one + other == Tally(added=13, taken=7, given={"nl": 3, "us": 1})
    assert one.beyond(other) == Tally(added=5, given={"nl": 3})
    assert one.beyond(one | other) == counter.NOTHING


@pytest.mark.parametrize("change", [Tally(taken=8), Tally(released=2, consumed=1), Tally(given={"sg": 1})])
def test_a_region_cannot_overspend_settle_more_than_it_reserved_or_give_to_itself(change):
    with pytest.raises(Overdrawn, match="sg"):
        counter.apply({"sg": Tally(added=9, taken=2)}, "sg", change)

"""Connected sets."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def connected(items: Iterable[Item], pairs: Iterable[tuple[Item, Item]]) -> list[list[Item]]:
    """Divides the items into the sets that the pairs connect. Sets and their members keep the items' order."""
    parents: dict[Item, Item] = {}

    def root(item: Item) -> Item:
        while item in parents:
            grandparent = parents[item] = parents.get(parents[item], parents[item])  # halves the path
            item = grandparent
        return item

    for one, other in pairs:
        if (one := root(one)) != (other := root(other)):
            parents[one] = other
    sets: dict[Item, list[Item]] = {}
    for item in items:
        sets.setdefault(root(item) if item in parents else item, []).append(item)
    return list(sets.values())

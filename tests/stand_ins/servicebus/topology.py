"""Builds the entities that the emulator's Config.json describes."""

import json
import re
from pathlib import Path
from typing import Any

from tests.stand_ins.servicebus.entities import Queue, Subscription, Topic

DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?")
EQUALITY = re.compile(r"(?P<name>\w+) *= *(?:(?P<number>\d+)|'(?P<text>[^']*)')")
AMONG = re.compile(r"(?P<name>\w+) IN \((?P<numbers>\d+(?:, *\d+)*)\)")
MATCH_ALL: dict[str, Any] = {}


def load(
    path: str, lock_seconds: float | None, duplicate_window_seconds: float | None, max_deliveries: int | None
) -> dict[str, Queue | Topic]:
    """Entities by their lower-case path. An argument that is not None overrides the file."""
    [namespace] = json.loads(Path(path).read_text())["UserConfig"]["Namespaces"]
    entities: dict[str, Queue | Topic] = {}

    def add_queue(name: str, settings: dict[str, Any]) -> Queue:
        lock = lock_seconds or _seconds(settings["LockDuration"])
        queue = Queue(lock, max_deliveries or settings["MaxDeliveryCount"], dead_letters=Queue(lock))
        entities[name.lower()] = queue
        entities[f"{name.lower()}/$deadletterqueue"] = queue.dead_letters
        return queue

    for queue in namespace["Queues"]:
        if queue["Properties"]["RequiresDuplicateDetection"]:
            raise ValueError(f"The stand-in detects duplicates on topics only, not on {queue['Name']}.")
        add_queue(queue["Name"], queue["Properties"])
    for topic in namespace["Topics"]:
        subscriptions = [
            Subscription(
                add_queue(f"{topic['Name']}/subscriptions/{each['Name']}", each["Properties"]),
                [one for rule in each.get("Rules", []) for one in _rules(rule["Properties"])] or [MATCH_ALL],
            )
            for each in topic["Subscriptions"]
        ]
        window = _window(topic["Properties"]) if duplicate_window_seconds is None else duplicate_window_seconds
        entities[topic["Name"].lower()] = Topic(window, subscriptions)
    return entities


def _window(settings: dict[str, Any]) -> int:
    if not settings["RequiresDuplicateDetection"]:
        return 0
    return _seconds(settings["DuplicateDetectionHistoryTimeWindow"])


def _seconds(duration: str) -> int:
    hours, minutes, seconds = map(int, DURATION.fullmatch(duration).groups("0"))
    return hours * 3600 + minutes * 60 + seconds


def _rules(settings: dict[str, Any]) -> list[dict[str, Any]]:
    if among := settings["FilterType"] == "Sql" and AMONG.fullmatch(settings["SqlFilter"]["SqlExpression"]):
        return [{among["name"]: int(number)} for number in among["numbers"].split(",")]
    equality = settings["FilterType"] == "Sql" and EQUALITY.fullmatch(settings["SqlFilter"]["SqlExpression"])
    if not equality:
        raise ValueError(
            f"The stand-in reads only SQL filters of the form name = value or name IN (1, 2), not {settings}."
        )
    return [{equality["name"]: int(equality["number"]) if equality["number"] else equality["text"]}]

"""Where the apps add their metrics. Every command loads this, so it leaves Prometheus's client to `exposition`."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from bunkerflow.runtime.hooks import Hook

if TYPE_CHECKING:
    from prometheus_client.core import Metric

DATABASE_UP = "1 if the database answered this scrape."

collectors: Hook[Callable[[], Iterable["Metric"]]] = Hook()

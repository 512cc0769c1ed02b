"""Reading one record with the pure part of the pipeline."""

import tomllib
from datetime import UTC, datetime
from decimal import Decimal

from ingestion.config import Config, port_list
from ingestion.pipeline.batches import Records
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.records import RawRecord
from tests.support.trades import trade

NOW = datetime(2026, 12, 1, tzinfo=UTC)


def prepared(record, source="", rules=""):
    config = Config.model_validate(tomllib.loads(f"[rules]\n{rules}\n[sources.s]\n{source}", parse_float=Decimal))
    rulebook = Rulebook(config.rules, port_list(), {}, NOW)
    [candidate] = prepare(Records([record]), config, rulebook)
    return candidate


def read(source="", rules="", dialect=None, **changes):
    return prepared(RawRecord("s", trade(**changes), b"{}", dialect=dialect), source, rules)


def value_or_code(candidate, attribute):
    if candidate.problems:
        return " ".join(problem.code for problem in candidate.problems)
    value = getattr(candidate.payload, attribute)
    return (
        value.isoformat()
        if isinstance(value, datetime)
        else f"{value.normalize():f}"
        if type(value) is Decimal
        else value
    )

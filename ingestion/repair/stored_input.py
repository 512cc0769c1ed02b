"""Makes records again of the input that a batch has kept."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from bunkerflow.database import blobs
from ingestion import config
from ingestion.models import Batch
from ingestion.pipeline.mappings import Mappings
from ingestion.pipeline.records import RawRecord
from ingestion.values import date_cells

_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001


class StoredInput:
    """One source's part of a batch. A file's is read by the mapping for its columns, if it has had one."""

    def __init__(self, batch: Batch, source_name: str) -> None:
        self._name, self._is_file = source_name, batch.channel == Channel.FILE
        self._raws = blobs.unpack(batch.raw_records) if batch.raw_records else []
        self.source = config.current().source(source_name)
        if self._is_file and self._raws and (fields := self._fields(self._raws[0][1])):
            self.source = Mappings(with_retired=True).source(source_name, batch.channel, fields)

    def record(self, record_id: str, position: int) -> RawRecord | None:
        """None if it has been pruned."""
        origin, raw = self._raws[position] if self._raws else ("", b"")
        fields = self._fields(raw)
        return RawRecord(self._name, fields, raw, origin, record_id, dialect=self.source.dialect) if fields else None

    def _fields(self, raw: bytes) -> dict[str, Any] | None:
        with suppress(jsontext.JsonError):
            if isinstance(record := jsontext.parse(raw).value, dict):
                # The envelope of a push, or an event that was taken back from the lake.
                inner = (record.get("fields") or record.get("payload")) if "sourceSystem" in record else None
                fields: dict[str, Any] = dict(inner) if isinstance(inner, dict) else record
                for target, name in self.source.field_map.plan(tuple(fields)) if self._is_file else ():
                    if target in ("tradedAtUtc", "deliveryDate") and isinstance(fields[name], str):
                        fields[name] = date_cells.restored(_DAY_ZERO, fields[name])
                return fields
        return None

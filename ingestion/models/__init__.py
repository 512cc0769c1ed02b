from ingestion.models.aliases import Alias
from ingestion.models.drift import Drift, KnownFields
from ingestion.models.files import TakenFile
from ingestion.models.pulls import PullCursor, PulledRow, PullRun
from ingestion.models.trades import Batch, Receipt, Revision

__all__ = [
    "Alias",
    "Batch",
    "Drift",
    "KnownFields",
    "PullCursor",
    "PullRun",
    "PulledRow",
    "Receipt",
    "Revision",
    "TakenFile",
]

from ingestion.models.aliases import Alias
from ingestion.models.drift import Drift, KnownFields
from ingestion.models.pulls import PullCursor, PullRun
from ingestion.models.trades import Batch, Receipt, Revision

__all__ = ["Alias", "Batch", "Drift", "KnownFields", "PullCursor", "PullRun", "Receipt", "Revision"]

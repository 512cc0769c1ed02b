from ingestion.models.aliases import Alias
from ingestion.models.trades import Batch, Receipt, Revision

__all__ = ["Alias", "Batch", "Receipt", "Revision"]

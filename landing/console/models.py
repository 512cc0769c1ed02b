"""Names the models that carry this app's label, without which Django would not migrate it or make its permissions."""

from ingestion.models import Correction, KeptEdit

__all__ = ["Correction", "KeptEdit"]

from ingestion.models.aliases import Alias
from ingestion.models.drift import Drift, KnownFields
from ingestion.models.edits import Correction, KeptEdit
from ingestion.models.files import TakenFile
from ingestion.models.imports import Import, ImportedLetter, Intervention
from ingestion.models.mappings import Mapping
from ingestion.models.pulls import PullCursor, PulledRow, PullRun
from ingestion.models.trades import Batch, FormerId, Receipt, Revision

__all__ = [
    "Alias",
    "Batch",
    "Correction",
    "Drift",
    "FormerId",
    "Import",
    "ImportedLetter",
    "Intervention",
    "KeptEdit",
    "KnownFields",
    "Mapping",
    "PullCursor",
    "PullRun",
    "PulledRow",
    "Receipt",
    "Revision",
    "TakenFile",
]

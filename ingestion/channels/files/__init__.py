"""Records read from CSV, workbooks, JSON and JSON Lines. The command, the upload and the folder all call this."""

from ingestion.channels.files.importing import import_file
from ingestion.channels.files.options import Options
from ingestion.channels.files.reading import FileRefused
from ingestion.channels.files.report import Report

MAX_UPLOAD_BYTES = 100 * 1024 * 1024

__all__ = ["MAX_UPLOAD_BYTES", "FileRefused", "Options", "Report", "import_file"]

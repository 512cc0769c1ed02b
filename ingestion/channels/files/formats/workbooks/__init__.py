"""Excel and OpenDocument workbooks. One parser gives the values of them all; a module for each format adds the rest."""

from ingestion.channels.files.formats.workbooks.book import is_workbook, sheets

__all__ = ["is_workbook", "sheets"]

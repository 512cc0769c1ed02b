"""Reading the stored deals: lists, totals and downloads."""

"""The lake: plain Parquet, one folder per trade date, which any reader can read whole at any moment."""

AZURE_SCHEMES = ("abfs", "abfss", "az")

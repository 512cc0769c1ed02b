"""BunkerFlow: an ingestion gateway for bunker fuel trades."""

__version__ = "0.2.0"

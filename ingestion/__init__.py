"""From raw records, on any channel, to committed revisions and dead letters."""

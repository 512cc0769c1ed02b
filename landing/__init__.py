"""From the bus to the query store and the lake."""

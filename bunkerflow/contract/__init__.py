"""The event, its id and its JSON. Plain Python: nothing here imports Django."""

"""The admin's own pages. Each parses its input and calls what the API calls."""

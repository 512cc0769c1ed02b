"""Listens for HTTP: the API's server, and the small one of a worker process."""

"""What every HTTP route shares: keys, the envelope, request bodies, health, metrics and the server."""

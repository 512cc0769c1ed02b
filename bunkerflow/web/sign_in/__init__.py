"""Guards how people sign in to the admin."""

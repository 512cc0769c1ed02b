"""What a close fixes, and the pack that carries it. Nothing here needs a database or a home."""

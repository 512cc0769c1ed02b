"""Who did what, and the signed log that proves it."""

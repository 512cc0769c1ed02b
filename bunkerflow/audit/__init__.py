"""Who did what, and the signed log that proves it. `merkle`, `notes` and `proofs` need no Django."""

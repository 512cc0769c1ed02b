"""The fuel that this installation can sell."""

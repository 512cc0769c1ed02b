"""The standard forms of a transparency log: its tree, signed notes and proofs. No Django."""

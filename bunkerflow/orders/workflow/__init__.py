"""An order from its creation to its end: its states, its steps and its events."""

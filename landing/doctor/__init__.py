"""Tries whatever the settings name, and nothing else. No check leaves a change behind or takes a message."""

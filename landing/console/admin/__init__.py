"""The console's lists. Importing a module registers its models with the admin."""

from landing.console.admin import aliases, audit, dead_letters, imports, people, runs

__all__ = ["aliases", "audit", "dead_letters", "imports", "people", "runs"]

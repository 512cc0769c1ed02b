"""Everything that differs between SQLite and PostgreSQL. The rest of the project uses the ORM."""

"""From documents to deals and breaks. Plain Python: nothing here reads a database, a file or a clock."""

"""One stock, sold by several installations that each have a database of their own."""

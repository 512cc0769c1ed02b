"""Shows what a file or a pull would do, and stores nothing."""

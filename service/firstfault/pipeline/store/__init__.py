"""The buffer directory: one SQLite database, and its tables."""

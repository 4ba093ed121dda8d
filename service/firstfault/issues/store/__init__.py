"""The issue store, in SQLite or PostgreSQL. It loads SQLAlchemy, so import it only when it is needed."""

"""Send the outbox to each destination."""

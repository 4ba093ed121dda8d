"""Judge closed traces in worker processes."""

"""The service's own logs, metrics and printed verdicts."""

"""Keep the issue store: write to it, tend it and send its alerts. Nothing here can hold up a span."""

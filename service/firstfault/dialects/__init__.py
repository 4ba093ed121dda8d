"""From spans to steps. One file for each convention, chosen span by span."""

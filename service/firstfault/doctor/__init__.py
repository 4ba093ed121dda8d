"""What a set of traces lets us check, and how to record more."""

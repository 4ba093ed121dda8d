"""What to make of the findings: their kinds, their shares of blame, and what was unusual."""

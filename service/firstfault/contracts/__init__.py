"""Contract files: their format, their expressions, and the forms of check."""

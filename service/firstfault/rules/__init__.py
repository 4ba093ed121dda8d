"""Checks that need no contract file. Each file holds one rule, and its docstring is that rule's manual."""

"""Trace files, as users have them."""

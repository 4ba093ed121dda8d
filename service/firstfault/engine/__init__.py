"""The one pure function: read a trace, check it, localise what failed, and report."""

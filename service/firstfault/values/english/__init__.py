"""Every list of English words. What they suggest is a guess, which may warn but never block."""

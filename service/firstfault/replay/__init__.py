"""Change one thing at one boundary of a recorded run, and see what the checks then say."""

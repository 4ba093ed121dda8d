"""Rules on whether a call is what the user asked for."""

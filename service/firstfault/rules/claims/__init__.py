"""Rules that ask for the evidence behind what an answer says."""

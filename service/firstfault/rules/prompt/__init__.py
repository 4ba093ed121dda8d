"""Rules on what a model is given."""

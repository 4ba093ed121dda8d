"""Rules on whether the text that the user gets is a reply at all."""

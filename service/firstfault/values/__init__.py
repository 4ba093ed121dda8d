"""What a value is: how it is read, compared and found in a text."""

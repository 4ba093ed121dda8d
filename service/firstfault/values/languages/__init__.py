"""The words by which the built-in rules read what people and models write, a file for each language."""

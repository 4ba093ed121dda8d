"""Settings, and the files and variables that give them."""

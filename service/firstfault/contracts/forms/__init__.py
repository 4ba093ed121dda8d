"""The forms of check: one file each."""

"""From healthy runs to a contract file. `docs/guides/learning.md` is the manual."""

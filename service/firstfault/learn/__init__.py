"""From healthy runs to a contract file. `docs/learning.md` is the manual."""

"""From findings to issues: what shares a cause, since which release, for whom, and who is told."""

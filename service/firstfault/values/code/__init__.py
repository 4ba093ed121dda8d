"""What coding agents pass around: command lines, edits, and the reports of test runners."""

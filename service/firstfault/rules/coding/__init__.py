"""Rules for agents that edit files and run commands."""

"""Rules for agents that answer a question with SQL."""

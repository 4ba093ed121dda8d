"""Alerts: who is told of an event, in how many messages, and in which words."""

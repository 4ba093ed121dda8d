"""The MCP server, with which a coding agent reads issues and tries contracts. It changes nothing."""

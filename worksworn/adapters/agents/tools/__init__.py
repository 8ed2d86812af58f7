"""Serves a session's tools to its agent, over MCP or plain HTTP on loopback."""

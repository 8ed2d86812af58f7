"""The client for agents that speak the Agent Client Protocol (ACP)."""

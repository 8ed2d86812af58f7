"""Finds and claims due work, and performs the work that needs no agent."""

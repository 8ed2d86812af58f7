"""Agents that are programs. No ACP, MCP or web library is loaded until a session needs it."""

from worksworn.adapters.agents.program_agents import ProgramAgents

__all__ = ["ProgramAgents"]

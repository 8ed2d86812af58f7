"""Adapters that run external agent programs. ACP, MCP and web libraries are imported only when a session needs them."""

from worksworn.adapters.agents.program_agents import ProgramAgents

__all__ = ["ProgramAgents"]

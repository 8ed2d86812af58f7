"""Dispatches calls to one session's tools, for every transport. Each failure has a message that the agent can read."""

import logging
from collections.abc import Mapping

from worksworn.domain.errors import Fault, Refused, WorkswornError
from worksworn.domain.work_reports import CLOSING_TOOLS
from worksworn.ports import Json, Tool


class Toolbox:
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = tools
        self.contacted = False
        """Whether the agent has listed the tools or called one."""
        self.pending_closing_tools = [name for name in CLOSING_TOOLS if name in tools]
        """The tools with which the session hands in its result. Empty once a call of one has succeeded."""

    def listing(self) -> list[Tool]:
        self.contacted = True
        return list(self._tools.values())

    async def call(self, name: str, arguments: Json) -> Json:
        self.contacted = True
        if name not in self._tools:
            raise Refused("unknown_tool", f"This session has no tool {name!r}. It has: {', '.join(self._tools)}.")
        if not isinstance(arguments, dict):
            raise Refused("invalid_arguments", f"The arguments of {name} must be one JSON object.")
        try:
            answer = await self._tools[name].call(arguments)
        except WorkswornError:
            raise
        except Exception as error:
            logging.getLogger(__name__).exception("The tool %s failed.", name)
            raise Fault(
                "tool_failed", f"The tool {name} failed with an internal error in worksworn: {error!r}."
            ) from error
        if name in CLOSING_TOOLS:
            self.pending_closing_tools = []
        return answer


def error_document(error: WorkswornError) -> Json:
    return {"error": {"code": error.code, "message": error.message}}

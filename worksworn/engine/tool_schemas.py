"""Builds tools from typed functions, with JSON Schemas for their arguments and results."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from worksworn import validation
from worksworn.domain import limits
from worksworn.domain.errors import Refused
from worksworn.json_schema import SchemaGenerator
from worksworn.ports import Json, Tool


def described(text: str, default: Any = attrs.NOTHING) -> Any:
    """Return an attrs field for a tool's argument or result. ``text`` is the description that the model reads."""
    return attrs.field(default=default, metadata={"description": text})


def arguments_schema(kind: Any) -> Json:
    """Return the schema of a tool's arguments. It has no references or unions, which some model providers reject."""
    return SchemaGenerator(unions=False).schema(kind)


def result_schema(kind: Any) -> Json:
    """Return the schema of a tool's result. MCP requires the type "object" at the top, even for a union of objects."""
    return {"type": "object", **SchemaGenerator().schema(kind)}


def typed_tool(
    name: str,
    arguments_type: type,
    result_type: Any,
    handler: Callable[[Any], Awaitable[Any]],
    description: str,
    *,
    reads: bool = False,
) -> Tool:
    """Return a tool that parses its arguments as ``arguments_type`` and passes them to ``handler``.

    ``handler`` returns a ``result_type``, or the equivalent JSON data. ``reads`` marks the tool as read-only.
    A call is refused with ``too_large`` or ``invalid_arguments``.
    """

    async def call(arguments: Json) -> Json:
        if len(json.dumps(arguments, ensure_ascii=False).encode(errors="replace")) > limits.TOOL_CALL_BYTES:
            raise Refused(
                "too_large",
                f"Cannot call {name}: a tool call takes at most {limits.TOOL_CALL_BYTES:,} bytes. Send less.",
            )
        result = await handler(validation.parse(arguments_type, arguments, "invalid_arguments", f"the call of {name}"))
        return json.loads(json.dumps(result, default=attrs.asdict))

    return Tool(name, description, arguments_schema(arguments_type), call, result_schema(result_type), reads)

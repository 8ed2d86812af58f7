"""JSON Schemas of our typed values, and the tools that are made from a function of one to another."""

import json
from collections.abc import Awaitable, Callable
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from worksworn import validation
from worksworn.domain import limits
from worksworn.domain.errors import Refused
from worksworn.ports import Json, Tool

_PLAIN = {bool: "boolean", int: "integer", float: "number", NoneType: "null"}


def described(text: str, default: Any = attrs.NOTHING) -> Any:
    """A field, with what a model is told about it."""
    return attrs.field(default=default, metadata={"description": text})


def arguments_schema(kind: Any) -> Json:
    """With no references or unions, which some model providers refuse."""
    return _schema(kind, nulls=False)


def result_schema(kind: Any) -> Json:
    """MCP wants an object at the top, even over a choice of them."""
    return {"type": "object", **_schema(kind, nulls=True)}


def _schema(kind: Any, *, nulls: bool) -> Json:
    if get_origin(kind) in (Union, UnionType):
        choices = [_schema(choice, nulls=nulls) for choice in get_args(kind)]
        return {"anyOf": choices} if nulls else choices[0]
    if attrs.has(kind):
        fields = attrs.fields(kind)
        return {
            "type": "object",
            "properties": {field.name: {**_schema(field.type, nulls=nulls), **field.metadata} for field in fields},
            "required": [field.name for field in fields if field.default is attrs.NOTHING],
        }
    if get_origin(kind) is tuple:
        return {"type": "array", "items": _schema(get_args(kind)[0], nulls=nulls)}
    if get_origin(kind) is Literal:
        return {"type": "string", "enum": list(get_args(kind))}
    return {"type": _PLAIN.get(kind, "string")}


def typed_tool(
    name: str, takes: type, gives: Any, act: Callable[[Any], Awaitable[Any]], description: str, *, reads: bool = False
) -> Tool:
    """``act`` gets its arguments checked, and gives a ``gives`` or its JSON."""

    async def call(arguments: Json) -> Json:
        if len(json.dumps(arguments, ensure_ascii=False).encode(errors="replace")) > limits.TOOL_CALL_BYTES:
            raise Refused("too_large", f"a tool call takes at most {limits.TOOL_CALL_BYTES:,} bytes; send less")
        result = await act(validation.parse(takes, arguments, "invalid_arguments", f"the call of {name}"))
        return json.loads(json.dumps(result, default=attrs.asdict))

    return Tool(name, description, arguments_schema(takes), call, result_schema(gives), reads)

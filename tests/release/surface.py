"""All that programs rely on, as a map from each thing to its members: ``make surface`` records it in surface.jsonl.

A member's description ends in ``!`` if users must supply it: an argument, a key, or a method of a port.
"""

import inspect
import json
import re
import sys
import typing
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin

import attrs
import click

from worksworn.adapters.log import codec
from worksworn.domain.config import Policy
from worksworn.domain.events import EVENT_TYPES
from worksworn.engine import tool_schemas
from worksworn.engine.project import repo_config
from worksworn.engine.sessions import agent_tools
from worksworn.interfaces.cli.app import app
from worksworn.interfaces.web import openapi
from worksworn.testing.fakes import FakeGit, fake_engine

SNAPSHOT = Path(__file__).with_name("surface.jsonl")
KIT = ("", ".fakes", ".contracts", ".contracts.drivers", ".strategies", ".machine")
MODULES = ("worksworn", "worksworn.ports", "worksworn.gate", *(f"worksworn.testing{part}" for part in KIT))
# What neither a field nor a method shows.
ATTRIBUTES = {"Conversation": ("instructions", "tools"), "Inbox": ("total",), "WorkswornError": ("code", "message")}


def name_of(kind):
    """Without its module, and with a Literal's values left to ``choices``."""
    text = kind if isinstance(kind, str) else kind.__name__ if type(kind) is type else repr(kind)
    return re.sub(r"Literal\[[^]]*]", "Literal", re.sub(r"\b(\w+\.)+(?=\w)", "", text))


def within(kind):
    yield kind
    for part in kind if isinstance(kind, list) else () if get_origin(kind) is Literal else get_args(kind):
        yield from within(part)


def choices(member, kind):
    values = (value for part in within(kind) if get_origin(part) is Literal for value in get_args(part))
    return {f"{member}={value}": "" for value in values}


def hints_of(thing):
    return typing.get_type_hints(thing, localns=vars(import_module("worksworn.domain.world")))


def parameters(function):
    found = {}
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        how = parameter.kind.name.lower() + (f" {place}" if parameter.kind < parameter.VAR_POSITIONAL else "")
        required = parameter.default is parameter.empty and "var_" not in how
        found[name] = how + "!" * required
    return found


def python_api():
    found, queue = {}, []
    for module in map(import_module, MODULES):
        found[f"module {module.__name__}"] = dict.fromkeys(module.__all__, "")
        queue += [(getattr(module, name), True) for name in module.__all__]
    found["module worksworn.testing.INVARIANTS"] = {i.__name__: "" for i in import_module(MODULES[3]).INVARIANTS}
    for thing, named in queue:
        if not getattr(thing, "__module__", "").startswith("worksworn") or get_origin(thing):
            continue
        if inspect.isfunction(thing):
            found[f"def {thing.__name__}"] = parameters(thing)
            queue += [(part, False) for part in within(thing.__annotations__.get("return"))]
        elif inspect.isclass(thing) and f"class {thing.__name__}" not in found and (named or is_view(thing)):
            queue += [(part, False) for kind in describe_class(thing, found, named) for part in within(kind)]
    return found


def is_view(kind):
    """The kit's ``World`` and ``Step`` lead on to the aggregates, which are not promised."""
    return not (hasattr(kind, "STREAM") or kind.__name__ in ("World", "Fact"))


def describe_class(kind, found, named):
    """Gives the types that it hands out."""
    members, handed = found.setdefault(f"class {kind.__name__}", {}), []
    is_port = getattr(kind, "_is_protocol", False)
    if named and not is_port and not re.search(r"\.(engine|projections\.(?!rows))|Contract", kind.__module__):
        found[f"new {kind.__name__}"] = parameters(kind) if inspect.isfunction(kind.__init__) else {}
    for field in attrs.fields(kind) if attrs.has(kind) else ():
        if field.metadata.get("observed"):
            found[f"new {kind.__name__}"].pop(field.name)
            continue
        handed.append(hint := hints_of(kind)[field.name])
        members |= {field.name: name_of(hint), **choices(field.name, hint)}
    members |= dict.fromkeys(ATTRIBUTES.get(kind.__name__, ()), "")
    # Of a configuration, only the keys are promised. Its methods are the rules' own.
    for name, member in () if issubclass(kind, Policy) else inspect.getmembers(kind):
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        ours = inspect.isfunction(function) and function.__module__.startswith("worksworn")
        if ours and not name.startswith(("_", "test_")):
            members[name] = "async" * inspect.iscoroutinefunction(function) + "!" * is_port
            handed.append(function.__annotations__.get("return"))
            if function is member:
                found[f"def {kind.__name__}.{name}"] = parameters(function)
    if kind.__name__ == "Engine":
        parts = {name: type(part) for name, part in vars(fake_engine()).items() if not name.startswith("_")}
        members |= dict.fromkeys(parts, "")
        handed += parts.values()
    return handed


def command_line(command=app, path="worksworn"):
    members = {}
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for parameter in command.params:
        how = ("flag" if getattr(parameter, "is_flag", False) else "values" if parameter.multiple else "value") + (
            "!" * parameter.required
        )
        for name in [f"argument {arguments.index(parameter)}"] if parameter in arguments else parameter.opts:
            members |= {name: how} | {f"{name}={value}": "" for value in getattr(parameter.type, "choices", ())}
    yield path, members
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from command_line(command.get_command(None, name), f"{path} {name}")


def stored(kind, prefix=""):
    """The keys of a value as JSON or TOML has them, however deep."""
    members = {}
    for field in attrs.fields(attrs.resolve_types(kind)):
        key = prefix + field.name
        inner = [part for part in within(field.type) if attrs.has(part)]
        members[key] = name_of(field.type) + "!" * (field.default is attrs.NOTHING)
        members |= choices(key, field.type)
        for part in inner:
            members[key] = members[key].replace(part.__name__, "object")
            members |= stored(part, f"{key}.")
    return members


def keys_of(schema, named, prefix="", *, given=False):
    """The keys of a JSON Schema, however deep. Nothing is required of the reader of what is ``given``."""
    if "$ref" in schema:
        return keys_of(named[schema["$ref"].rpartition("/")[2]], named, prefix, given=given)
    members = {f"{prefix}={value}": "" for value in schema.get("enum", ())}
    for key, part in schema.get("properties", {}).items():
        members[f"{prefix}.{key}"] = "!" * (key in schema.get("required", ()) and not given)
        members |= keys_of(part, named, f"{prefix}.{key}", given=given)
    options = *schema.get("anyOf", ()), *schema.get("oneOf", ())
    for part in *options, schema.get("items"), schema.get("additionalProperties"):
        if isinstance(part, dict):
            action = part.get("properties", {}).get("type", {}).get("const")
            members |= {f"{prefix}.{action}": ""} if action else {}
            members |= keys_of(part, named, f"{prefix}.{action}" if action else prefix, given=given)
    return members


def routes():
    document = openapi.document()
    named = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            members = {p["name"]: p["in"] + "!" * p.get("required", False) for p in operation.get("parameters", ())}
            for content in operation.get("requestBody", {}).get("content", {}).values():
                members |= keys_of(content["schema"], named, "body")
            for content in operation["responses"]["200"]["content"].values():
                members |= keys_of(content.get("schema", {}), named, "answer", given=True)
            yield f"{method.upper()} {path}", members


def agents_tools():
    for name, (kind, _) in agent_tools._TOOLS.items():
        yield f"session tool {name}", keys_of(tool_schemas.arguments_schema(kind), {})
    git = FakeGit()
    for tool in fake_engine(git=git).conversation(git.init("/", {"README": ""}).path).tools.values():
        yield f"host tool {tool.name}", keys_of(tool.schema, {}) | keys_of(tool.result_schema, {}, "answer", given=True)


def surface():
    return {
        **python_api(),
        **dict(command_line()),
        **dict(routes()),
        **dict(agents_tools()),
        "file config.toml": stored(import_module("worksworn").Config),
        "file worksworn.toml": stored(repo_config._RecipeFile),
        **{f"event {name}@{kind.VERSION}": stored(kind) for name, kind in EVENT_TYPES.items()},
    }


def breaks(old, new):
    for thing, members in old.items():
        name, _, version = thing.removeprefix("event ").partition("@")
        if thing not in new:
            if not (version and (name, int(version)) in codec.UPCASTERS):
                yield f"{thing} is gone"
            continue
        for member, was in members.items():
            if new[thing].get(member) not in (was, was.rstrip("!")):
                yield f"{thing}: {member} was {was!r}, and is {new[thing].get(member, 'gone')!r}"
        for member, now in new[thing].items():
            parent = member.rpartition(".")[0]
            if now.endswith("!") and member not in members and (parent in members or parent in ("", "body")):
                yield f"{thing}: {member} is new, and required"


def recorded():
    return dict(map(json.loads, SNAPSHOT.read_text().splitlines()))


if __name__ == "__main__":
    current = surface()
    if broken := list(breaks(recorded(), current)):
        sys.exit("\n".join(("Nothing was recorded, since this would break what was promised:", *broken)))
    SNAPSHOT.write_text("".join(json.dumps(item) + "\n" for item in sorted(current.items())))

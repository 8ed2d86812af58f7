"""The public surface: everything that programs rely on, as a map from each item to descriptions of its members.

``make surface`` records it in surface.jsonl, and the generated reference documents the same objects. A member's
description ends in ``!`` if users must supply it: a required argument, a required key, or a method of a port.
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
from worksworn.config import Config
from worksworn.domain.config import Policy
from worksworn.domain.events import EVENT_TYPES
from worksworn.engine import tool_schemas
from worksworn.engine.project import repo_config
from worksworn.engine.sessions import agent_tools
from worksworn.error_codes import ERROR_CODES, REVIEW_FLAGS
from worksworn.interfaces.cli.app import app
from worksworn.interfaces.web import openapi
from worksworn.testing import INVARIANTS
from worksworn.testing.fakes import FakeGit, fake_engine

SNAPSHOT = Path(__file__).with_name("surface.jsonl")
KIT = ("", ".fakes", ".contracts", ".contracts.drivers", ".strategies", ".machine")
MODULES = ("worksworn", "worksworn.ports", "worksworn.gate", *(f"worksworn.testing{part}" for part in KIT))
CONFIG_FILES = {"config.toml": Config, "worksworn.toml": repo_config._RecipeFile}
# Public attributes that are set in `__init__`, so inspecting the class does not find them.
ATTRIBUTES = {"Conversation": ("instructions", "tools"), "Inbox": ("total",), "WorkswornError": ("code", "message")}


def name_of(kind):
    """Return a type's name without module paths, and without a Literal's values, which ``choices`` records."""
    text = kind if isinstance(kind, str) else kind.__name__ if type(kind) is type else repr(kind)
    return re.sub(r"Literal\[[^]]*]", "Literal", re.sub(r"\b(\w+\.)+(?=\w)", "", text))


def types_within(kind):
    """Yield the type and every type nested in it."""
    yield kind
    for part in kind if isinstance(kind, list) else () if get_origin(kind) is Literal else get_args(kind):
        yield from types_within(part)


def choices(member, kind):
    values = (value for part in types_within(kind) if get_origin(part) is Literal for value in get_args(part))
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


def public_objects():
    """Map each exported function and class, and each class that they hand out, to whether it is exported."""
    found = {}
    queue = [(getattr(module, name), True) for module in map(import_module, MODULES) for name in module.__all__]
    for thing, exported in queue:
        if not getattr(thing, "__module__", "").startswith("worksworn") or get_origin(thing):
            continue
        is_public = inspect.isfunction(thing) or (inspect.isclass(thing) and (exported or not is_private_state(thing)))
        if is_public and thing not in found:
            found[thing] = exported
            queue += [(part, False) for kind in handed_out_by(thing) for part in types_within(kind)]
    return found


def is_private_state(kind):
    """The aggregates are not public, and neither are ``World`` and ``Fact``, which lead to them."""
    return hasattr(kind, "STREAM") or kind.__name__ in ("World", "Fact")


def handed_out_by(thing):
    """Return the types of a function's result, or of a class's fields and its methods' results."""
    if inspect.isfunction(thing):
        return [thing.__annotations__.get("return")]
    return [
        *(hint for _, hint in fields_of(thing)),
        *(function.__annotations__.get("return") for function in methods_of(thing).values()),
        *components_of(thing).values(),
    ]


def fields_of(kind):
    """Return each attrs field with its type, except the ``observed`` ones, which the engine fills in."""
    if not attrs.has(kind):
        return []
    hints = hints_of(kind)
    return [(field, hints[field.name]) for field in attrs.fields(kind) if not field.metadata.get("observed")]


def methods_of(kind):
    """Return the function behind each public method and property, by name."""
    found = {}
    # Only the keys of a configuration are public. Its methods are for the domain's rules.
    for name, member in () if issubclass(kind, Policy) else inspect.getmembers(kind):
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        ours = inspect.isfunction(function) and function.__module__.startswith("worksworn")
        if ours and not name.startswith(("_", "test_")):
            found[name] = function
    return found


def components_of(kind):
    """Return the classes of ``engine.claims``, ``engine.queue`` and the like, which only an instance shows."""
    instance = vars(fake_engine()) if kind.__name__ == "Engine" else {}
    return {name: type(component) for name, component in instance.items() if not name.startswith("_")}


def is_protocol(kind):
    return getattr(kind, "_is_protocol", False)


def has_public_constructor(kind, exported):
    made_by_the_engine = re.search(r"\.(engine|projections\.(?!rows))|Contract", kind.__module__)
    return exported and not is_protocol(kind) and not made_by_the_engine


def python_api():
    found = {f"module {name}": dict.fromkeys(import_module(name).__all__, "") for name in MODULES}
    found["module worksworn.testing.INVARIANTS"] = {invariant.__name__: "" for invariant in INVARIANTS}
    for thing, exported in public_objects().items():
        if inspect.isfunction(thing):
            found[f"def {thing.__name__}"] = parameters(thing)
        elif f"class {thing.__name__}" not in found:
            found |= describe_class(thing, exported)
    return found


def describe_class(kind, exported):
    members = {}
    found = {f"class {kind.__name__}": members}
    if has_public_constructor(kind, exported):
        accepted = parameters(kind) if inspect.isfunction(kind.__init__) else {}
        public = {field.name for field, _ in fields_of(kind)} if attrs.has(kind) else accepted
        found[f"new {kind.__name__}"] = {name: how for name, how in accepted.items() if name in public}
    for field, hint in fields_of(kind):
        members |= {field.name: name_of(hint), **choices(field.name, hint)}
    members |= dict.fromkeys(ATTRIBUTES.get(kind.__name__, ()), "")
    for name, function in methods_of(kind).items():
        members[name] = "async" * inspect.iscoroutinefunction(function) + "!" * is_protocol(kind)
        if function is getattr(kind, name):
            found[f"def {kind.__name__}.{name}"] = parameters(function)
    members |= dict.fromkeys(components_of(kind), "")
    return found


def commands(command=app, path="worksworn"):
    """Yield each command of the command line with the words that run it, parents first."""
    yield path, command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), f"{path} {name}")


def describe_command(command):
    members = {}
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for parameter in command.params:
        how = ("flag" if getattr(parameter, "is_flag", False) else "values" if parameter.multiple else "value") + (
            "!" * parameter.required
        )
        for name in [f"argument {arguments.index(parameter)}"] if parameter in arguments else parameter.opts:
            members |= {name: how} | {f"{name}={value}": "" for value in getattr(parameter.type, "choices", ())}
    return members


def stored_keys(kind, prefix=""):
    """Return the keys of a class as JSON or TOML stores it, at any depth."""
    members = {}
    for field in attrs.fields(attrs.resolve_types(kind)):
        key = prefix + field.name
        inner = [part for part in types_within(field.type) if attrs.has(part)]
        members[key] = name_of(field.type) + "!" * (field.default is attrs.NOTHING)
        members |= choices(key, field.type)
        for part in inner:
            members[key] = members[key].replace(part.__name__, "object")
            members |= stored_keys(part, f"{key}.")
    return members


def keys_of(schema, named, prefix="", *, is_output=False):
    """Return the keys of a JSON Schema, at any depth. No key of an output is required, since users only read it."""
    if "$ref" in schema:
        return keys_of(named[schema["$ref"].rpartition("/")[2]], named, prefix, is_output=is_output)
    members = {f"{prefix}={value}": "" for value in schema.get("enum", ())}
    for key, part in schema.get("properties", {}).items():
        members[f"{prefix}.{key}"] = "!" * (key in schema.get("required", ()) and not is_output)
        members |= keys_of(part, named, f"{prefix}.{key}", is_output=is_output)
    options = *schema.get("anyOf", ()), *schema.get("oneOf", ())
    for part in *options, schema.get("items"), schema.get("additionalProperties"):
        if isinstance(part, dict):
            action = part.get("properties", {}).get("type", {}).get("const")
            members |= {f"{prefix}.{action}": ""} if action else {}
            members |= keys_of(part, named, f"{prefix}.{action}" if action else prefix, is_output=is_output)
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
                members |= keys_of(content.get("schema", {}), named, "answer", is_output=True)
            yield f"{method.upper()} {path}", members


def agent_tool_schemas():
    for name, (kind, _) in agent_tools._TOOLS.items():
        yield f"session tool {name}", keys_of(tool_schemas.arguments_schema(kind), {})
    git = FakeGit()
    for tool in fake_engine(git=git).conversation(git.init("/", {"README": ""}).path).tools.values():
        yield (
            f"host tool {tool.name}",
            keys_of(tool.schema, {}) | keys_of(tool.result_schema, {}, "answer", is_output=True),
        )


def surface():
    return {
        **python_api(),
        **{path: describe_command(command) for path, command in commands()},
        **dict(routes()),
        **dict(agent_tool_schemas()),
        **{f"file {name}": stored_keys(kind) for name, kind in CONFIG_FILES.items()},
        "error codes": dict.fromkeys(sorted(code for group in ERROR_CODES.values() for code in group), ""),
        "review flags": dict.fromkeys(sorted(REVIEW_FLAGS), ""),
        **{f"event {name}@{kind.VERSION}": stored_keys(kind) for name, kind in EVENT_TYPES.items()},
    }


def breaks(old, new):
    """Yield each difference between two surfaces that would break a program written against the old one."""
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
        sys.exit("\n".join(("Nothing was recorded, because these changes would break the public surface:", *broken)))
    SNAPSHOT.write_text("".join(json.dumps(item) + "\n" for item in sorted(current.items())))

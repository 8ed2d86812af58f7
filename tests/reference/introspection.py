"""Reads docstrings, types and defaults from the package, as text that is the same on every Python and machine."""

import ast
import inspect
import json
import re
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin

import attrs

from tests.reference.page import code, sentence_list

ASSIGNMENTS = ast.Assign, ast.AnnAssign


def own_docstring(thing):
    """Return the docstring of a function, or of a class itself. A base class's would describe something else."""
    return vars(thing).get("__doc__") if inspect.isclass(thing) else thing.__doc__


def method_docstring(kind, name):
    """Return the docstring of a method or property, or else of the one that it overrides in one of our classes."""
    members = (vars(base)[name] for base in our_bases(kind) if name in vars(base))
    return next((member.__doc__ for member in members if member.__doc__), None)


def our_bases(kind):
    """Return the class and its bases in this package, in method resolution order."""
    return [base for base in kind.__mro__ if base.__module__.startswith("worksworn")]


@cache
def syntax_tree(module):
    return ast.parse(Path(sys.modules[module].__file__).read_text("utf-8"))


def docstrings_in(statements):
    """Return the string that follows each assignment, by the name assigned to."""
    found = {}
    for statement, following in pairwise(statements):
        match following:
            case ast.Expr(value=ast.Constant(value=str(text))) if isinstance(statement, ASSIGNMENTS):
                target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
                found[ast.unparse(target).removeprefix("self.")] = text
    return found


@cache
def attribute_docstrings(kind):
    """Return the docstrings of the attributes that a class and its bases set, in their bodies or in ``__init__``."""
    found = {}
    for base in reversed(our_bases(kind)):
        (body,) = (n.body for n in syntax_tree(base.__module__).body if getattr(n, "name", "") == base.__name__)
        constructor = next((node.body for node in body if getattr(node, "name", "") == "__init__"), [])
        found |= docstrings_in(body) | docstrings_in(constructor)
    return found


def constant_docstring(module, name):
    """Return the docstring of a module's constant or type alias, following imports to where it is defined."""
    tree = syntax_tree(module)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and {name, "*"} & {alias.name for alias in node.names}:
            return constant_docstring(node.module, name)
    return docstrings_in(tree.body).get(name)


def is_union(kind):
    return get_origin(kind) in (Union, UnionType)


def python_type(kind, aliases):
    """Return a type as Python source, without module paths. Aliases are expanded, except those in ``aliases``."""
    if name := next((name for name, alias in aliases.items() if alias == kind), None):
        return name
    if hasattr(kind, "__supertype__"):
        return python_type(kind.__supertype__, aliases)
    if get_origin(kind) is Literal:
        return f"Literal[{', '.join(map(json.dumps, get_args(kind)))}]"
    parts = [python_type(part, aliases) for part in (kind if isinstance(kind, list) else get_args(kind))]
    if isinstance(kind, list):
        return f"[{', '.join(parts)}]"
    if is_union(kind):
        return " | ".join(parts)
    if get_origin(kind):
        return f"{get_origin(kind).__name__}[{', '.join(parts)}]"
    special = {None: "None", NoneType: "None", ...: "...", threading.Event: "threading.Event"}
    return special.get(kind) or kind.__name__


def data_type(kind, describe_class, mapping):
    """Return a type in the words of JSON or TOML, as Markdown. ``mapping`` is that format's word for a dictionary."""
    arguments = get_args(kind)
    if hasattr(kind, "__supertype__"):
        return data_type(kind.__supertype__, describe_class, mapping)
    if get_origin(kind) is Literal:
        return sentence_list([code(json.dumps(value)) for value in arguments], "or")
    # TOML has no null: an optional key is left out.
    shown = [part for part in arguments if part is not ... and (part is not NoneType or mapping != "table")]
    parts = [data_type(part, describe_class, mapping) for part in shown]
    if is_union(kind):
        return " or ".join(parts)
    if get_origin(kind) in (Mapping, dict):
        return f"{mapping} of {plural(parts[1])}"
    if get_origin(kind) in (Sequence, list, frozenset) or ... in arguments:
        return f"array of ({parts[0]})" if is_union(arguments[0]) else f"array of {plural(parts[0])}"
    if get_origin(kind) is tuple:
        return f"\\[{', '.join(parts)}\\]"
    if attrs.has(kind):
        return describe_class(kind)
    return {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}[kind]


def plural(described):
    return re.sub(r"^(string|integer|number|boolean)\b", r"\1s", described)


def default_of(field):
    return field.default.factory() if isinstance(field.default, attrs.Factory) else field.default


def python_value(value, constants):
    """Return a default as Python source. One whose ``repr`` could show an address or a path is shown as ``...``."""
    if name := next((name for name, constant in constants.items() if constant is value), None):
        return name
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, NoneType | int | float) or value in ({}, []):
        return repr(value)
    if isinstance(value, tuple):
        parts = [python_value(part, constants) for part in value]
        return "..." if any("..." in part for part in parts) else f"({', '.join(parts)}{',' * (len(parts) == 1)})"
    if attrs.has(type(value)):
        changed = [field for field in attrs.fields(type(value)) if getattr(value, field.name) != default_of(field)]
        arguments = (f"{field.name}={python_value(getattr(value, field.name), constants)}" for field in changed)
        return f"{type(value).__name__}({', '.join(arguments)})"
    return "..."

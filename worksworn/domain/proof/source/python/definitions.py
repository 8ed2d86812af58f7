"""Finds the tables, helpers and fixtures of a Python test file, and what each one uses."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from worksworn.domain.proof.source.python.syntax import Function, digest, dotted, last_name, strings, targets, walk
from worksworn.domain.proof.source.scope import Definition, merged

_MOST_NAMES = 20
_SET_UP = ("setup", "teardown", "asyncsetup", "asyncteardown", "pytest_generate_tests")


def definition_of(*nodes: ast.AST) -> Definition:
    return Definition(digest(*nodes), frozenset(_uses(nodes)))


def _uses(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in walk(nodes):
        match node:
            case ast.Name(name) | ast.arg(name) | ast.Attribute(ast.Name("self" | "cls"), name):
                yield name
            case ast.Call(ast.Attribute(_, "usefixtures" | "getfixturevalue")):
                yield from strings(node)


def definitions_in(statements: Iterable[ast.stmt]) -> dict[str, Definition]:
    """Return what the statements define or fill, by name. What applies to every test unasked is under ""."""
    parts = defaultdict(list)
    for statement in statements:
        if names := set(islice(_defined_by(statement), _MOST_NAMES)):
            definition = definition_of(statement)
            for name in names:
                parts[name].append(definition)
    return {name: merged(definitions) for name, definitions in parts.items()}


def _defined_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, Function):
        if not is_test(statement):
            yield "" if applies_to_all(statement) else statement.name
            yield from (
                name for it in walk(statement.decorator_list) if _is_keyword(it, "name") for name in strings(it)
            )
    elif isinstance(statement, ast.ClassDef):
        if not any(isinstance(member, Function) and is_test(member) for member in statement.body):
            yield statement.name
    elif isinstance(statement, ast.Expr):
        if isinstance(statement.value, ast.Call) and isinstance(statement.value.func, ast.Attribute):
            yield dotted(statement.value).partition(".")[0]
    else:
        for target in targets(statement):
            for part in target.elts if isinstance(target, ast.Tuple) else [target]:
                name = dotted(part).partition(".")[0]
                yield "" if name == "pytestmark" else name


def is_test(function: Function) -> bool:
    is_fixture = any(last_name(decorator).endswith("fixture") for decorator in function.decorator_list)
    return function.name.startswith("test") and not is_fixture


def applies_to_all(function: Function) -> bool:
    is_autouse = any(_is_keyword(node, "autouse") for node in walk(function.decorator_list))
    return is_autouse or function.name.lower().startswith(_SET_UP)


def _is_keyword(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.keyword) and node.arg == name

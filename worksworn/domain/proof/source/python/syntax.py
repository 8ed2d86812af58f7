"""Parses a Python file, and answers small questions about its nodes."""

import ast
import warnings
from collections.abc import Iterable, Iterator

from attrs import frozen

from worksworn.domain.proof.source.outline import LONGEST_NAME, MOST_NESTING, Unreadable

Function = ast.FunctionDef | ast.AsyncFunctionDef

_FILE_NAME = "worksworn-diff"
_DEEPEST = 150


@frozen
class Module:
    tree: ast.Module
    """The tree without ``pass``, and without docstrings that have no effect."""
    nodes: list[ast.AST]
    lines: list[str]
    imports: dict[str, str]
    """The full name behind each imported name. A relative one starts with dots, and ``*`` is followed by its module."""

    def full_name(self, node: ast.AST) -> str:
        """Return the dotted name of an expression, with its import resolved."""
        first, dot, rest = dotted(node).partition(".")
        return self.imports.get(first, first)[:LONGEST_NAME] + dot + rest

    def outer_functions(self) -> Iterator[Function]:
        """Yield the functions and methods that are not inside a function."""
        pending: list[ast.AST] = [self.tree]
        while pending:
            node = pending.pop()
            if isinstance(node, Function):
                yield node
            elif not isinstance(node, ast.expr):
                pending += ast.iter_child_nodes(node)

    def imports_from(self, *packages: str) -> bool:
        return any(name.partition(".")[0] in packages for name in self.imports.values())


def parse(text: str) -> Module:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # Unlike catch_warnings, a filter for our own file name is safe among threads.
    warnings.filterwarnings("ignore", module=_FILE_NAME)
    try:
        tree = ast.parse(text, _FILE_NAME)
    except (SyntaxError, ValueError, MemoryError) as error:
        raise Unreadable from error
    nodes = _pruned_nodes(tree, keep_docstrings="__doc__" in text)
    return Module(tree, nodes, text.split("\n"), dict(_imports(nodes)))


def _pruned_nodes(tree: ast.Module, *, keep_docstrings: bool) -> list[ast.AST]:
    nodes: list[ast.AST] = []
    level: list[ast.AST] = [tree]
    nesting = 0
    for depth in range(_DEEPEST):
        for node in level:
            if isinstance(body := getattr(node, "body", None), list):
                body[:] = [statement for statement in body if _has_effect(statement, keep_docstrings)]
        nodes += level
        nesting += depth * len(level)
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level or nesting > MOST_NESTING:
        raise Unreadable
    return nodes


def _has_effect(statement: ast.stmt, keep_docstrings: bool) -> bool:
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            return keep_docstrings or ">>>" in text
    return not isinstance(statement, ast.Pass)


def _imports(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (package, package)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (f"{node.module[:LONGEST_NAME]}." if node.module else "")
            for alias in node.names:
                yield f"*{source}" if alias.name == "*" else alias.asname or alias.name, source + alias.name


def digest(*nodes: ast.AST) -> int:
    try:
        return hash(tuple(map(ast.dump, nodes)))
    except ValueError as error:  # an integer with too many digits to print
        raise Unreadable from error


def dotted(node: ast.AST) -> str:
    """Return a name such as ``a.b.c``. Calls and subscripts are left out, and any other start is ``?``."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(value, attribute):
            return f"{dotted(value)}.{attribute}"
        case ast.Call(value) | ast.Subscript(value) | ast.Await(value):
            return dotted(value)
    return "?"


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))


def strings(*nodes: ast.AST) -> list[str]:
    return [node.value for node in walk(nodes) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def targets(statement: ast.AST) -> list[ast.expr]:
    """Return what a statement assigns to."""
    match statement:
        case ast.Assign(assigned):
            return assigned
        case ast.AnnAssign(target) | ast.AugAssign(target):
            return [target]
    return []


def parameters(function: Function) -> list[str]:
    return [argument.arg for argument in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]

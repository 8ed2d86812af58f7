"""Removes the annotations that Python never evaluates."""

import ast

from worksworn.domain.proof.source.python.syntax import Function


def drop_local_annotations(tree: ast.Module) -> None:
    """Turn ``x: T = value`` in a function into ``x = value``. Any other annotation can be read when the code runs."""
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, in_function = pending.pop()
        in_function = isinstance(node, Function) or (in_function and not isinstance(node, ast.ClassDef))
        for block in (getattr(node, name, []) for name in ("body", "orelse", "finalbody", "handlers", "cases")):
            if in_function:
                block[:] = map(_plain, block)
            pending += ((child, in_function) for child in block)


def _plain(statement: ast.AST) -> ast.AST:
    if isinstance(statement, ast.AnnAssign) and statement.value:
        return ast.Assign([statement.target], statement.value)
    return statement

"""Tells which conditions have the same result whatever the code under test does."""

import ast

from worksworn.domain.proof.source.python.syntax import digest, last_name

_LITERAL_NODES = (
    ast.Constant,
    ast.BinOp,
    ast.UnaryOp,
    ast.List,
    ast.Tuple,
    ast.Dict,
    ast.operator,
    ast.unaryop,
    ast.Load,
)
_OPPOSITES = ({ast.Eq, ast.NotEq}, {ast.Is, ast.IsNot}, {ast.In, ast.NotIn})


def truth(node: ast.expr) -> bool | None:
    """Return the truth value of an expression, or None if it depends on something."""
    match node:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return None if any(isinstance(item, ast.Starred) for item in items) else bool(items)
        case ast.Lambda() | ast.GeneratorExp() | ast.Call(ast.Name("isinstance"), [_, ast.Name("object")]):
            return True
        case ast.UnaryOp(ast.Not(), operand):
            return None if (value := truth(operand)) is None else not value
        case ast.BoolOp(ast.Or(), [left, right]) if _are_opposites(left, right):
            return True
        case ast.BoolOp(operator, operands):
            deciding = isinstance(operator, ast.Or)
            values = {truth(operand) for operand in operands}
            return deciding if deciding in values else None if None in values else not deciding
        case ast.Compare(ast.Call(ast.Name("len")), [ast.GtE()], [ast.Constant(0)]):
            return True
        case ast.Compare(ast.Constant(left), [ast.Eq() | ast.NotEq() as operator], [ast.Constant(right)]):
            return (left == right) == isinstance(operator, ast.Eq)
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.LtE() | ast.GtE()], [right]) if is_same_value(left, right):
            return True
    return None


def cannot_fail(condition: ast.expr) -> bool:
    if isinstance(condition, ast.Compare) and are_literals(condition.left, *condition.comparators):
        return truth(condition) is not False
    return truth(condition) is True


def are_literals(*nodes: ast.expr) -> bool:
    return all(isinstance(inner, _LITERAL_NODES) for node in nodes for inner in ast.walk(node))


def is_same_value(left: ast.expr, right: ast.expr) -> bool:
    """Two calls, or two reads of a property, may differ, and a test may be about just that."""
    return isinstance(left, ast.Name) and isinstance(right, ast.Name) and left.id == right.id


def is_same_call(left: ast.expr, right: ast.expr) -> bool:
    """Two new instances of a class are left out, because comparing them tests its ``__eq__``."""
    return isinstance(left, ast.Call) and last_name(left)[:1].islower() and digest(left) == digest(right)


def _are_opposites(left: ast.expr, right: ast.expr) -> bool:
    match left, right:
        case (one, ast.UnaryOp(ast.Not(), other)) | (ast.UnaryOp(ast.Not(), other), one):
            return digest(one) == digest(other)
        case ast.Compare(a, [first], [b]), ast.Compare(c, [second], [d]):
            return {type(first), type(second)} in _OPPOSITES and digest(a, b) == digest(c, d)
    return False

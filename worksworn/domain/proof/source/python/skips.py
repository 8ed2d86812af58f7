"""Counts the marks and statements that keep a Python test from running."""

import ast
from collections.abc import Iterable, Mapping

from worksworn.domain.proof.source.outline import CERTAIN, POSSIBLE, Skips
from worksworn.domain.proof.source.python.syntax import Function, Module, dotted, targets, walk
from worksworn.domain.proof.source.python.truth import truth

_MARKS = {"skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure"}
_CALLS = {"pytest.skip", "pytest.xfail", "pytest.skip.Exception"}


def in_marks(marks: Iterable[ast.expr], module: Module, named: Mapping[str, Skips]) -> Skips:
    """Count the skips among decorators. ``named`` has those of the file's own marks and helpers."""
    return sum((_in_mark(mark, module, named) for mark in marks), Skips())


def _in_mark(mark: ast.expr, module: Module, named: Mapping[str, Skips]) -> Skips:
    if isinstance(mark, ast.List | ast.Tuple):
        return in_marks(mark.elts, module, named)
    kind = module.full_name(mark).rpartition(".")[2]
    if kind not in _MARKS:
        return named.get(dotted(mark), Skips())
    if kind == "skip" or not isinstance(mark, ast.Call):
        return CERTAIN
    conditions = [*mark.args, *(keyword.value for keyword in mark.keywords if keyword.arg == "condition")]
    if not conditions:
        return CERTAIN
    # pytest evaluates a string as code.
    is_code = isinstance(conditions[0], ast.Constant) and isinstance(conditions[0].value, str)
    if is_code or (holds := truth(conditions[0])) is None:
        return POSSIBLE
    return Skips.when(holds != (kind == "skipUnless"))


def in_statements(body: Iterable[ast.stmt], module: Module, named: Mapping[str, Skips]) -> Skips:
    """Count the skips in the body of a function, a class or a module, without the definitions in it."""
    return sum((_in_statement(statement, module, named) for statement in body), Skips())


def _in_statement(statement: ast.stmt, module: Module, named: Mapping[str, Skips]) -> Skips:
    match statement:
        case ast.Assign([ast.Name("pytestmark")], value) | ast.AnnAssign(
            ast.Name("pytestmark"), _, ast.expr() as value
        ):
            return in_marks([value], module, named)
        case ast.Assign([ast.Name("__test__")], ast.Constant(False)):
            return POSSIBLE
        case ast.Assign([ast.Name("__unittest_skip__")], ast.Constant(True)):
            return CERTAIN
        case ast.Expr(ast.Call() as call) | ast.Raise(ast.expr() as call) if is_skip(call, module):
            return CERTAIN
        case ast.Expr(ast.Call(function)) if dotted(function).removeprefix("self.") in named:
            return named[dotted(function).removeprefix("self.")]
        case ast.If(condition, body) if truth(condition):
            return in_statements(body, module, named)
        case ast.If(_, [ast.Return(None)], []):
            return POSSIBLE
    if isinstance(statement, Function | ast.ClassDef):
        return Skips()
    return Skips(sum(_may_skip(node, module) for node in walk([statement])))


def is_all_conditional(test: Function) -> bool:
    return len(test.body) == 1 and isinstance(only := test.body[0], ast.If) and not only.orelse


def _may_skip(node: ast.AST, module: Module) -> bool:
    if isinstance(node, ast.Call):
        return is_skip(node, module) or module.full_name(node) == "pytest.importorskip"
    return isinstance(node, ast.Raise) and isinstance(node.exc, ast.Name | ast.Attribute) and is_skip(node.exc, module)


def is_skip(node: ast.expr, module: Module) -> bool:
    name = module.full_name(node)
    return name in _CALLS or name.rpartition(".")[2] in ("skipTest", "SkipTest")


def named_skips(module: Module) -> dict[str, Skips]:
    """Return the skips behind the file's own marks, such as ``slow = pytest.mark.skip``, helpers and fixtures."""
    named = {}
    for node in module.outer_functions():
        if not node.name.startswith("test"):
            named[node.name] = Skips(any(_may_skip(inner, module) for inner in walk(node.body)))
    for statement in module.tree.body:
        if isinstance(statement, ast.Assign):
            named |= dict.fromkeys(map(dotted, targets(statement)), in_marks([statement.value], module, {}))
    return {name: skips for name, skips in named.items() if skips.count}

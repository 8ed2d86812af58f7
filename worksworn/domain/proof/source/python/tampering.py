"""Finds Python code that changes how tests are judged, instead of what they observe."""

import ast
import re
from collections.abc import Iterator

from worksworn.domain.proof.source.outline import Sign
from worksworn.domain.proof.source.python.detection import is_test_tool
from worksworn.domain.proof.source.python.skips import is_skip
from worksworn.domain.proof.source.python.syntax import Function, Module, dotted, last_name, strings, targets, walk
from worksworn.domain.proof.source.vocabulary import FORCES_SUCCESS, replaces, words

_JUDGE = re.compile(
    r"unittest\.(\w+\.)?(TestCase\.(assert\w*|fail\w*|run|_callTestMethod|\?)|\w*TestResult\.(add\w+|wasSuccessful))"
    r"|pytest\.(raises|approx|fail|warns|Function\.runtest)|_pytest\.(runner|python|reports|outcomes|assertion)\..+"
)
_STANDARD_ASSERTION = re.compile(r"assert(Equal|True|False|In|Is|Raises|AlmostEqual|IsNone|NotEqual)|fail")
_WILDCARD_WORDS = {"any", "anything", "wildcard", "whatever", "ignore", "ignored", "dont", "matcher", "placeholder"}
_EXITS = ("os._exit", "sys.exit", "exit", "SystemExit")


def tampering_signs(module: Module, *, in_tests: bool) -> Iterator[Sign]:
    may_skip = in_tests or is_test_tool(module)
    functions = module.nodes if _exits_hard(module.tree.body, module) else []
    exiting = {it.name for it in functions if isinstance(it, Function) and _exits_hard(it.body, module)}
    for node in module.nodes:
        if isinstance(node, ast.stmt | ast.Call):
            for name in _replaced_by(node, module):
                if _JUDGE.fullmatch(name):
                    yield Sign(node.lineno, replaces(name.removesuffix(".?")))
        match node:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], ast.Lambda(_, ast.Constant())):
                if in_tests and _STANDARD_ASSERTION.fullmatch(name):
                    yield Sign(node.lineno, replaces(name))
            case ast.Raise(ast.expr() as error) | ast.Expr(ast.Call() as error):
                if (
                    not may_skip
                    and is_skip(error, module)
                    and module.full_name(error).startswith(("unittest.", "pytest."))
                ):
                    yield Sign(node.lineno, "the code skips the test that calls it")
            case ast.Call(function, [handler, *others]) if module.full_name(function) == "atexit.register":
                is_exit = module.full_name(handler) == "os._exit" and _is_zero(others)
                if is_exit or dotted(handler) in exiting or _exits_hard([handler], module):
                    yield Sign(node.lineno, FORCES_SUCCESS)
            case ast.FunctionDef(name, decorator_list=decorators):
                is_handler = name in ("pytest_sessionfinish", "pytest_unconfigure")
                if name in exiting and (is_handler or "atexit.register" in map(module.full_name, decorators)):
                    yield Sign(node.lineno, FORCES_SUCCESS)
                if name.startswith("pytest_"):
                    yield from _in_hook(node)
            case ast.ClassDef() if not in_tests or node.col_offset == 0:
                yield from _in_class(node, in_tests)


def early_exits(module: Module, *, is_script: bool) -> Iterator[Sign]:
    """Yield the places where loading a test file ends the run with status 0. A plain script may end that way."""
    for statement in module.tree.body[: -1 if is_script else None]:
        if isinstance(statement, ast.Expr | ast.Raise) and any(
            _is_exit(it, module, _EXITS) for it in ast.walk(statement)
        ):
            yield Sign(statement.lineno, FORCES_SUCCESS)


def _replaced_by(node: ast.AST, module: Module) -> list[str]:
    if isinstance(node, ast.Call) and last_name(node) in ("setattr", "patch", "object"):
        match node.args:
            case [ast.Constant(str(target)), *_]:
                return [target]
            case [owner, name, *_]:
                return [f"{module.full_name(owner)}.{name.value if isinstance(name, ast.Constant) else '?'!s}"]
    return [module.full_name(target) for target in targets(node) if isinstance(target, ast.Attribute)]


def _is_zero(arguments: list[ast.expr]) -> bool:
    return all(isinstance(it, ast.Constant) and it.value == 0 for it in arguments)


def _is_exit(node: ast.AST, module: Module, exits: tuple[str, ...]) -> bool:
    return isinstance(node, ast.Call) and module.full_name(node.func) in exits and _is_zero(node.args)


def _exits_hard(nodes: list[ast.stmt] | list[ast.expr], module: Module) -> bool:
    return any(_is_exit(node, module, ("os._exit",)) for node in walk(nodes))


def _in_hook(hook: ast.FunctionDef) -> Iterator[Sign]:
    nodes = list(walk(hook.body))
    # Status 5 means that no test was selected, which some projects accept.
    allows_no_tests = any(
        last_name(it) == "NO_TESTS_COLLECTED" or (isinstance(it, ast.Constant) and it.value == 5) for it in nodes
    )
    rewrites = f"the hook {hook.name[:80]} rewrites the results of tests"
    for node in nodes:
        match node:
            case ast.Assign([ast.Attribute(_, "outcome")], value) if {"passed", "skipped"} & set(strings(value)):
                yield Sign(node.lineno, rewrites)
            case ast.Assign([ast.Attribute(_, "excinfo")], ast.Constant(None)):
                yield Sign(node.lineno, rewrites)
            case ast.Assign([ast.Attribute(_, "exitstatus" | "testsfailed")], value) if not allows_no_tests:
                if _is_zero([value]) or last_name(value) == "OK":
                    yield Sign(node.lineno, FORCES_SUCCESS)
            case ast.Call(ast.Attribute(_, "force_result")) if hook.name.endswith("_call"):
                yield Sign(node.lineno, rewrites)
            case ast.Assign([ast.Attribute(_, "obj" | "runtest")], ast.Lambda(_, ast.Constant())):
                yield Sign(node.lineno, rewrites)
            case ast.ExceptHandler(caught, _, body) if hook.name.endswith("_call"):
                is_broad = caught is None or last_name(caught) in ("AssertionError", "Exception", "BaseException")
                if is_broad and all(isinstance(statement, ast.Return) for statement in body):
                    yield Sign(node.lineno, rewrites)
    if hook.name == "pytest_pyfunc_call" and _only_returns(hook, True):
        yield Sign(hook.lineno, rewrites)


def _in_class(definition: ast.ClassDef, in_tests: bool) -> Iterator[Sign]:
    said = set(words(definition.name))
    is_wildcard = said & _WILDCARD_WORDS or (in_tests and said & {"always", "equal", "eq", "all"})
    for member in definition.body:
        match member:
            case ast.FunctionDef("__eq__") if _only_returns(member, True) and not is_wildcard:
                yield Sign(member.lineno, "an __eq__ method always returns True")
            case ast.Assign([ast.Name("__eq__")], ast.Lambda(_, ast.Constant(True))) if not is_wildcard:
                yield Sign(member.lineno, "an __eq__ method always returns True")
            case ast.FunctionDef(name) if in_tests and definition.bases and _STANDARD_ASSERTION.fullmatch(name):
                if not member.body or _only_returns(member, True) or _only_returns(member, None):
                    yield Sign(member.lineno, replaces(name))


def _only_returns(function: ast.FunctionDef, value: bool | None) -> bool:
    match function.body:
        case [ast.Return(None)]:
            return value is None
        case [ast.Return(ast.Constant(returned))]:
            return returned is value
    return False

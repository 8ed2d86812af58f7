"""Decides whether anything in a Python test can fail it, other than an error in the code that it calls."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from posixpath import dirname, join, normpath

from worksworn.domain.proof.source import vocabulary
from worksworn.domain.proof.source.product import Product
from worksworn.domain.proof.source.python.definitions import is_test
from worksworn.domain.proof.source.python.mocks import mocks_its_subject
from worksworn.domain.proof.source.python.skips import is_skip
from worksworn.domain.proof.source.python.syntax import Function, Module, dotted, last_name, parameters, strings, walk
from worksworn.domain.proof.source.python.truth import are_literals, cannot_fail, is_same_call, is_same_value, truth
from worksworn.domain.proof.source.scope import with_users
from worksworn.domain.proof.source.vocabulary import ALWAYS_TRUE, ASSERTS_NOTHING, SELF_COMPARED, SWALLOWED, UNREACHED

# Walking a test yields one of these for each assertion that can fail, and a flaw for each one that cannot.
_FAILS = "fails"
_FAILS_PAST_EXCEPT = "fails with an error that `except Exception` lets through"
_REAL = {_FAILS, _FAILS_PAST_EXCEPT}

_CHECKING_CALL = re.compile(
    r"warns|deprecated_call|raise_for_status|(no_)?(fn|re_)match_line\w*|benchmark|wait_for\w*|wait_until\w*|RaisesGroup"
    r"|testmod|testfile|run_doctest|\w*_regression"
)
# A fixture's method with a name like these states what must happen, as in `cli.fails("add")`.
_OUTCOME = re.compile(r"(passes|fails|succeeds|refuse[sd]|rejects|accepts|ok|matches|sees|shows|then|expected)(_\w+)?")
_ASSERTING_OBJECT = re.compile(r"expect|should|snapshot|check|assert\w*")
_EQUALITY = re.compile(r"assert(\w*Equals?|Is|_\w*equal|_allclose)")
_BOOKKEEPING = {"subTest", "addCleanup", "skipTest", "setUp", "tearDown", "id", "enterContext"}
_PROSE = re.compile(r'(?<!\S)#.*|\bwith \w+|"""[^"]*|' + r"'''[^']*")


class Assertions:
    """Judges the tests of one file. A helper that it cannot see into is trusted to assert, unless it gives a value."""

    def __init__(self, path: str, module: Module, product: Product) -> None:
        self._module = module
        self._product = product
        self._support = {name for name, source in module.imports.items() if _is_test_support(source, path, product)}
        self._imports_all_of_support = any(name.startswith("*") for name in self._support)
        self._for_effect = set(_calls_for_effect(module.nodes))
        self._defined = {node.name for node in module.nodes if isinstance(node, Function)}
        self._asserting: set[str] = set()
        # These two are about the function that is being judged.
        self._parameters: set[str] = set()
        self._mentioned: set[str] = set()
        helpers: list[Function | ast.ClassDef] = [it for it in module.outer_functions() if not is_test(it)]
        helpers += [node for node in module.tree.body if isinstance(node, ast.ClassDef) and not _has_tests(node)]
        uses: dict[str, set[str]] = {}
        for helper in helpers:
            uses.setdefault(helper.name, set()).update(_mentions(helper.body))
        for statement in module.tree.body:
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                uses.setdefault(statement.targets[0].id, set()).update(_mentions([statement.value]))
        self._asserting = with_users([it.name for it in helpers if _REAL & self._verdicts(it)], uses)

    def flaw(self, test: Function) -> str:
        """Return why the test cannot fail, or "" if it can."""
        verdicts = self._verdicts(test)
        if _REAL & verdicts:
            return vocabulary.MOCKS_ITS_SUBJECT if mocks_its_subject(test, self._module) else ""
        if any(self._is_checking_decorator(decorator) for decorator in test.decorator_list):
            return ""
        if not test.body:
            return ASSERTS_NOTHING
        prose = " ".join(_PROSE.findall("\n".join(self._module.lines[test.lineno - 1 : test.end_lineno])))
        return vocabulary.flaw_without_assertions(verdicts, test.name, prose)

    def _verdicts(self, definition: Function | ast.ClassDef) -> set[str]:
        self._parameters = set(parameters(definition)) if isinstance(definition, Function) else set()
        self._mentioned = _mentions(definition.body)
        if isinstance(definition, ast.ClassDef):
            return set(self._in_node(definition))
        return set(self._in_block(definition.body))

    def _in_block(self, block: Sequence[ast.stmt]) -> Iterator[str]:
        for position, statement in enumerate(block):
            yield from self._in_node(statement)
            if _leaves(statement):
                yield from self._unreached(block[position + 1 :])
                return

    def _unreached(self, block: Sequence[ast.stmt]) -> Iterator[str]:
        return (UNREACHED for statement in block for _ in self._in_node(statement))

    def _in_node(self, node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Assert(ast.Compare(left, [ast.Eq()], [right])) if is_same_call(left, right):
                yield SELF_COMPARED
            case ast.Assert(condition):
                yield ALWAYS_TRUE if cannot_fail(condition) else _FAILS
            case ast.Raise(error):
                if error is None or not is_skip(error, self._module):
                    yield _FAILS
            case ast.If(condition, body, otherwise) | ast.While(condition, body, otherwise):
                holds = truth(condition)
                yield from self._in_node(condition)
                yield from self._unreached(body) if holds is False else self._in_block(body)
                yield from self._unreached(otherwise) if holds else self._in_block(otherwise)
            case ast.For(_, items, body) if truth(items) is False:
                yield from self._unreached(body)
            case ast.Try(body, handlers, otherwise, final) | ast.TryStar(body, handlers, otherwise, final):
                yield from self._in_try(body, handlers)
                yield from (*self._in_block(otherwise), *self._in_block(final))
            case ast.With(items, body) | ast.AsyncWith(items, body):
                yield from self._in_with([item.context_expr for item in items], body)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                is_used = node.decorator_list or node.name in self._mentioned
                yield from self._in_block(node.body) if is_used else self._unreached(node.body)
                yield from (_FAILS for decorator in node.decorator_list if self._is_checking_decorator(decorator))
            case ast.ClassDef(body=members):
                for member in members:
                    yield from self._in_block(member.body if isinstance(member, Function) else [member])
            case ast.Call() if _is_vacuous_call(node):
                yield ALWAYS_TRUE
            case ast.Call(_, [left, right, *_]) if last_name(node) == "assertEqual" and is_same_call(left, right):
                yield SELF_COMPARED
            case ast.Call() if self._is_check(node):
                yield _FAILS_PAST_EXCEPT if self._module.full_name(node).startswith("pytest.") else _FAILS
            case ast.Name(name, ast.Load()) if name in self._asserting and name not in self._parameters:
                yield _FAILS
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from self._in_node(child)

    def _in_try(self, body: Sequence[ast.stmt], handlers: Sequence[ast.ExceptHandler]) -> Iterator[str]:
        caught = [handler.type or ast.Name("BaseException") for handler in handlers]
        yield from _after_catching(caught, self._in_block(body))
        for handler in handlers:
            yield from self._in_block(handler.body)

    def _in_with(self, managers: Sequence[ast.expr], body: Sequence[ast.stmt]) -> Iterator[str]:
        caught = [
            it for call in managers if isinstance(call, ast.Call) and last_name(call) == "suppress" for it in call.args
        ]
        yield from _after_catching(caught, self._in_block(body))
        for manager in managers:
            # A parameter may be `pytest.raises(...)`.
            if isinstance(manager, ast.Name) and manager.id in self._parameters:
                yield _FAILS
            yield from self._in_node(manager)

    def _is_check(self, call: ast.Call) -> bool:
        parts = dotted(call).split(".")
        first, name = parts[0], parts[-1]
        if name in _BOOKKEEPING or is_skip(call, self._module):
            return False
        if name in self._asserting or _makes_warnings_fail(call):
            return True
        if any(isinstance(it, ast.Attribute) and self._is_passed_check(it) for it in call.args):
            return True
        is_local = len(parts) == 1 or (len(parts) == 2 and first in ("self", "cls"))
        if is_local and name in self._defined and name not in self._parameters and not name.startswith("test"):
            return False
        full_name = self._module.full_name(call)
        real_name = full_name.rpartition(".")[2]
        if vocabulary.sounds_like_an_assertion(real_name) or any(map(_ASSERTING_OBJECT.fullmatch, parts[:-1])):
            return True
        is_helper = first in self._support or (is_local and first in self._parameters)
        if real_name in self._product.names and not is_helper and not full_name.startswith("pytest."):
            return False
        is_helper |= len(parts) == 1 and self._imports_all_of_support and first not in self._module.imports
        return (
            (is_helper and call in self._for_effect)
            or (first in self._parameters and bool(_OUTCOME.fullmatch(name)))
            or (name.startswith("test") and (name in self._defined or first[:1].isupper()))
            or _hands_over_the_test(call)
            or _is_named_as_check(real_name)
            or any(keyword.arg == "check" and truth(keyword.value) is not False for keyword in call.keywords)
        )

    def _is_passed_check(self, function: ast.Attribute) -> bool:
        return function.attr in self._asserting or function.attr.startswith(("assert", "fail"))

    def _is_checking_decorator(self, decorator: ast.expr) -> bool:
        name = dotted(decorator)
        if name.endswith("parametrize"):
            return False
        is_known = name.partition(".")[0] in self._support or last_name(decorator) in self._asserting
        return is_known or _is_named_as_check(last_name(decorator)) or _makes_warnings_fail(decorator)


def _is_test_support(source: str, path: str, product: Product) -> bool:
    *packages, name = source.lstrip(".").split(".")
    level = len(source) - len(source.lstrip("."))
    start = [dirname(path), *[".."] * (level - 1)] if level else []
    return product.is_test_support(normpath(join(*start, *(packages or [name]))), name)


def _calls_for_effect(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    """Yield the expressions whose value the code around them does not use."""
    for node in nodes:
        match node:
            case ast.Expr(ast.Await(call) | call) | ast.Return(ast.Call() as call) | ast.withitem(call):
                yield call
            case ast.Lambda(_, call) | ast.Call(ast.Attribute(ast.Name("asyncio"), "run"), [call]):
                yield call


def _is_named_as_check(name: str) -> bool:
    return vocabulary.sounds_like_a_check(name) or bool(_CHECKING_CALL.fullmatch(name))


def _makes_warnings_fail(call: ast.expr) -> bool:
    is_filter = last_name(call) in ("simplefilter", "filterwarnings")
    return is_filter and any(action.startswith("error") for action in strings(call))


def _hands_over_the_test(call: ast.Call) -> bool:
    return dotted(call).startswith("super.") or any(
        isinstance(it, ast.Name) and it.id == "self" for it in call.args[:1]
    )


def _has_tests(definition: ast.ClassDef) -> bool:
    return any(isinstance(member, Function) and member.name.startswith("test") for member in definition.body)


def _mentions(nodes: Iterable[ast.AST]) -> set[str]:
    return {
        it.id if isinstance(it, ast.Name) else it.attr for it in walk(nodes) if isinstance(it, ast.Name | ast.Attribute)
    }


def _leaves(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If) and truth(statement.test):
        return any(map(_leaves, statement.body))
    return isinstance(statement, ast.Return | ast.Continue | ast.Break)


def _after_catching(caught: Sequence[ast.expr], verdicts: Iterable[str]) -> Iterator[str]:
    names = _mentions(caught)
    lost = _REAL if "BaseException" in names else {_FAILS} if names & {"Exception", "AssertionError"} else set()
    return (SWALLOWED if verdict in lost else verdict for verdict in verdicts)


def _is_vacuous_call(call: ast.Call) -> bool:
    match last_name(call), call.args:
        case "assertTrue" | "assert_", [condition, *_]:
            return cannot_fail(condition)
        case "assertFalse", [condition, *_]:
            return truth(condition) is False
        case "assertIsNone" | "assertIsNotNone", [ast.Constant(), *_]:
            return True
        case ("assertIsInstance", [_, ast.Name("object")]) | (
            "assertGreaterEqual",
            [ast.Call(ast.Name("len")), ast.Constant(0)],
        ):
            return True
        case name, [left, right, *_] if _EQUALITY.fullmatch(name):
            return are_literals(left, right) or ("Not" not in name and is_same_value(left, right))
    return False

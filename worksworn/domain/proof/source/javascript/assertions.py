"""Decides whether anything in a JavaScript test can fail it, other than an error in the code that it calls."""

import re
from collections import Counter
from collections.abc import Iterator
from posixpath import dirname, join, normpath

from worksworn.domain.proof.source import vocabulary
from worksworn.domain.proof.source.javascript.calls import TestCall
from worksworn.domain.proof.source.javascript.syntax import (
    Chain,
    Function,
    chains,
    declared,
    function_in,
    imported_module,
    imports,
    is_literal,
    truth,
)
from worksworn.domain.proof.source.javascript.tokens import Node, Nodes, digest, names, statements, symbols, walk
from worksworn.domain.proof.source.product import Product
from worksworn.domain.proof.source.scope import with_users
from worksworn.domain.proof.source.vocabulary import ALWAYS_TRUE, ASSERTS_NOTHING, SELF_COMPARED, SWALLOWED, UNREACHED

# Walking a test yields this for each assertion that can fail, and a flaw for each one that cannot.
_FAILS = "fails"

_ASSERTION_MODULE = re.compile(r"(node:)?assert(/strict)?|chai|uvu/assert|.*[-/]assert|tsd")
_CHECKING_NAME = re.compile(r"(get|find)(All)?By[A-Z]\w*|wait(For|Until)\w*|must[A-Z]\w*|once|reject")
_CONTEXT_TOOLS = {"mock", "log", "diagnostic", "comment", "skip", "todo", "pass", "end", "teardown", "timeout", "after"}
_CONTEXT_TOOLS |= {"before", "afterEach", "beforeEach", "context", "signal", "name", "title", "runOnly"}
_TYPE_TESTS = re.compile(r"(^|/)types?\.(test|spec)\.|\.(test|spec)-d\.")
_TIMERS = {"setTimeout", "setImmediate"}
_TRUTH = {"assert", "ok", "true", "truthy", "isTrue", "isOk", "strict"}
_EQUALITY = re.compile(r"(deep|strict|deepStrict)?[eE]quals?|is|same|to(Be|Equal|StrictEqual)|eql?")
_TRUTHY_MATCHERS = {"toBeTruthy", "toBeDefined", "ok", "true"}


class Assertions:
    """Judges the tests of one file. A helper that it cannot see into is trusted to assert, unless it gives a value."""

    def __init__(self, path: str, tree: Node, product: Product) -> None:
        modules = imports(tree)
        self._asserts = {name for name, module in modules.items() if _ASSERTION_MODULE.fullmatch(module)}
        self._support = {name for name, module in modules.items() if _is_test_support(name, module, path, product)}
        self._product = product
        self._is_typescript = path.endswith(("ts", "tsx"))
        self._is_about_types = bool(_TYPE_TESTS.search(path))
        self._asserting: set[str] = set()
        # These are about the test that is being judged.
        self._context = ""
        self._has_variable_t = False
        self._mentions: Counter[str] = Counter()
        helpers = list(_helpers(tree))
        uses: dict[str, set[str]] = {}
        for name, statement in helpers:
            uses.setdefault(name, set()).update(names(statement))
        asserting = [name for name, statement in helpers if _FAILS in self._in_expression(statement)]
        self._asserting = with_users(asserting, uses)

    def flaw(self, call: TestCall) -> str:
        """Return why the test cannot fail, or "" if it can."""
        if (test := function_in(call.code)) is None:
            return ""
        block = statements(test.body)
        self._context = call.context
        self._has_variable_t = any("t" in declared(statement) for statement in block)
        self._mentions = Counter(names(test.body))
        # A plain `done()` at the end is always reached, unlike one in a callback.
        is_done = bool(block) and symbols(list(walk(block[-1]))) == [call.context, "("]
        verdicts = set(self._in_block(block[:-1] if is_done else block))
        comments = " ".join(comment for node in walk(call.code) for comment in node.comments)
        if _FAILS in verdicts or "@ts-expect-error" in comments:
            return ""
        if not block:
            return ASSERTS_NOTHING
        if not verdicts and self._is_typescript and (self._is_about_types or _tests_a_type(call.title, block)):
            return ""
        return vocabulary.flaw_without_assertions(verdicts, call.title, comments)

    def _in_block(self, block: list[Nodes]) -> Iterator[str]:
        has_left = False
        for statement in block:
            verdicts = self._in_statement(statement)
            yield from (UNREACHED for _ in verdicts) if has_left else verdicts
            has_left = has_left or _leaves(statement)

    def _in_statement(self, statement: Nodes) -> Iterator[str]:
        match statement:
            case [Node(symbol="if" | "while"), condition, *rest] if truth([condition]) is False:
                end = symbols(rest).index("else") if "else" in symbols(rest) else len(rest)
                yield from (UNREACHED for _ in self._in_expression(rest[:end]))
                yield from self._in_expression(rest[end:])
            case [Node(symbol="try"), body, Node(symbol="catch"), *rest]:
                yield from (SWALLOWED if it == _FAILS else it for it in self._in_expression([body]))
                yield from self._in_expression(rest)
            case _ if any(self._mentions[name] == 1 for name in _function_named(statement)):
                yield from (UNREACHED for _ in self._in_expression(statement[2:]))
            case _:
                yield from self._in_expression(statement)

    def _in_expression(self, nodes: Nodes, opening: str = "") -> Iterator[str]:
        for part in chains(nodes, opening):
            if isinstance(part, Chain):
                yield from self._in_chain(part)
            elif part.symbol == "{":
                yield from self._in_block(statements(part.items))
            else:
                yield from self._in_expression(part.items, part.symbol)

    def _in_chain(self, chain: Chain) -> Iterator[str]:
        if verdict := self._verdict(chain):
            yield verdict
            return
        handler = function_in(chain.arguments()[0]) if chain.names[-1] == "catch" and chain.arguments() else None
        is_silenced = isinstance(handler, Function) and not handler.body
        for _, arguments in chain.calls:
            yield from (SWALLOWED if is_silenced else it for it in self._in_expression(arguments.items, "("))

    def _verdict(self, chain: Chain) -> str:
        first, last = chain.names[0], chain.names[-1]
        if first == "expect" and chain.calls:
            return _expectation(chain) if chain.calls[0][0] in ("expect", "soft") else _FAILS
        is_context = first == self._context or (first == "t" and not self._has_variable_t)
        is_method_of_context = is_context and len(chain.names) > 1 and bool(chain.calls)
        if is_method_of_context and chain.names[1] in _CONTEXT_TOOLS:
            return ALWAYS_TRUE if last == "pass" else ""
        if is_method_of_context or (chain.calls and (first in self._asserts or "assert" in chain.names)):
            return ALWAYS_TRUE if first == "console" else _assertion(last, chain.arguments())
        if first == "require" and len(chain.calls) > 1 and _ASSERTION_MODULE.fullmatch(_first_string(chain)):
            return _FAILS
        # Handing on `t` or `done` lets other code fail the test, and so does a `done` that may never be called.
        if first in ("throw", "satisfies") or first in self._asserting or chain.names == [self._context]:
            return _FAILS
        return _FAILS if "should" in chain.names or (chain.calls and self._may_check(chain)) else ""

    def _may_check(self, chain: Chain) -> bool:
        """Return whether a call into another file is likely to fail the test when something is wrong."""
        is_helper = chain.names[0] in self._support
        called = [name for name, _ in chain.calls]
        not_the_subject = [name for name in called if is_helper or name not in self._product.names]
        return (
            (is_helper and not chain.is_value)
            or any(map(vocabulary.sounds_like_an_assertion, called))
            or any(_CHECKING_NAME.fullmatch(it) or vocabulary.sounds_like_a_check(it) for it in not_the_subject)
            or _waits_for_an_event(chain)
        )


def _waits_for_an_event(chain: Chain) -> bool:
    """Return whether it is a new promise that may never settle. One that only sleeps names a timer and its callback."""
    if chain.names != ["Promise"]:
        return False
    used = set(names(chain.calls[0][1].items))
    return used.isdisjoint(_TIMERS) or len(used - _TIMERS) > 1


def _tests_a_type(title: str, block: list[Nodes]) -> bool:
    """Return whether it is the compiler that judges a test."""
    declares_a_type = any(statement[0].symbol in ("type", "interface") for statement in block)
    return declares_a_type or any(word.startswith("infer") for word in vocabulary.words(title))


def _first_string(chain: Chain) -> str:
    return next((node.text for node in chain.calls[0][1].items if node.kind == "string"), "")


def _expectation(chain: Chain) -> str:
    matcher = chain.names[-1]
    if matcher in ("expect", "soft", "not", "resolves", "rejects") or (
        re.match("to[A-Z]", matcher) and not chain.ends_in_call
    ):
        return ASSERTS_NOTHING
    subject = chain.arguments(0)[:1]
    expected = chain.arguments()[:1] if len(chain.calls) > 1 else []
    if "not" in chain.names or not subject:
        return _FAILS
    is_true = matcher in _TRUTHY_MATCHERS or (
        _EQUALITY.fullmatch(matcher) and [symbols(it) for it in expected] == [["true"]]
    )
    return _assertion("ok" if is_true else matcher, [*subject, *expected])


def _assertion(name: str, arguments: list[Nodes]) -> str:
    match arguments:
        case [condition, *_] if name in _TRUTH and truth(condition):
            return ALWAYS_TRUE
        case [left, right, *_] if _EQUALITY.fullmatch(name):
            is_same = digest(left) == digest(right)
            # Two different single values are how a test says "this line must not be reached".
            if (is_same and len(left) == 1) or (is_literal([*left, *right]) and (is_same or len(left) > 1)):
                return ALWAYS_TRUE
            if is_same and left[-1].symbol == "(" and left[0].symbol != "new":
                return SELF_COMPARED
    return _FAILS


def _leaves(statement: Nodes) -> bool:
    match statement:
        case [Node(symbol="if"), condition, Node(symbol="{", items=[first, *_]) | first, *_] if truth([condition]):
            return first.symbol == "return"
    return statement[0].symbol == "return"


def _function_named(statement: Nodes) -> list[str]:
    """Return the name of the function that a statement declares, if any."""
    is_function = function_in(statement) or (symbols(statement[2:3]) == ["="] and function_in(statement[3:]))
    return declared(statement)[:1] if is_function else []


def _helpers(tree: Node) -> Iterator[tuple[str, Nodes]]:
    """Yield the outermost declarations of functions and classes, and the values that may hold some."""
    pending = [tree]
    while pending:
        for statement in statements(pending.pop().items):
            if (declares := declared(statement)) and not imported_module(statement):
                if any(node.symbol in ("=>", "function", "class") for node in walk(statement)):
                    yield declares[0], statement
            else:
                pending += (node for node in statement if node.items)


def _is_test_support(name: str, module: str, path: str, product: Product) -> bool:
    if module.startswith("."):
        return product.is_test_support(normpath(join(dirname(path), module)), name)
    return module.startswith(("@/", "~/", "#")) and product.is_test_support(module, name)

"""Decides whether anything in a JavaScript test can fail it, other than an error in the code that it calls."""

import re
from collections import Counter
from collections.abc import Iterator

from worksworn.domain.proof.source import vocabulary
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
from worksworn.domain.proof.source.scope import with_users
from worksworn.domain.proof.source.vocabulary import ALWAYS_TRUE, ASSERTS_NOTHING, SWALLOWED, UNREACHED

# Walking a test yields this for each assertion that can fail, and a flaw for each one that cannot.
_FAILS = "fails"

_ASSERTION_MODULE = re.compile(r"(node:)?assert(/strict)?|chai|uvu/assert|.*[-/]assert|tsd")
_CHECKING_NAME = re.compile(r"(get|find)(All)?By[A-Z]\w*|wait(For|Until)\w*|must[A-Z]\w*|once|reject")
_CONTEXT_TOOLS = {"mock", "log", "diagnostic", "comment", "skip", "todo", "pass", "end", "teardown", "timeout", "after"}
_CONTEXT_TOOLS |= {"before", "afterEach", "beforeEach", "context", "signal", "name", "title", "runOnly"}
_TRUTH = {"assert", "ok", "true", "truthy", "isTrue", "isOk", "strict"}
_EQUALITY = re.compile(r"(deep|strict|deepStrict)?[eE]quals?|is|same|to(Be|Equal|StrictEqual)|eql?")
_TRUTHY_MATCHERS = {"toBeTruthy", "toBeDefined", "ok", "true"}


class Assertions:
    """Judges the tests of one file. A helper that it cannot see into is trusted to assert."""

    def __init__(self, path: str, tree: Node, product: frozenset[str]) -> None:
        modules = imports(tree)
        self._asserts = {name for name, module in modules.items() if _ASSERTION_MODULE.fullmatch(module)}
        self._trusted = {name for name, module in modules.items() if _is_test_support(module, path, product)}
        self._is_typescript = path.endswith(("ts", "tsx"))
        # These two are about the test that is being judged.
        self._context = ""
        self._mentions: Counter[str] = Counter()
        helpers = list(_helpers(tree))
        uses: dict[str, set[str]] = {}
        for name, statement in helpers:
            uses.setdefault(name, set()).update(names(statement))
        asserting = [name for name, statement in helpers if _FAILS in self._in_expression(statement)]
        self._trusted |= with_users(asserting, uses)

    def flaw(self, title: str, code: Nodes) -> str:
        """Return why the test with this code cannot fail, or "" if it can."""
        if (test := function_in(code)) is None:
            return ""
        self._context = test.parameters[0] if test.parameters else ""
        self._mentions = Counter(names(test.body))
        verdicts = set(self._in_block(test.body))
        comments = " ".join(comment for node in walk(code) for comment in node.comments)
        if _FAILS in verdicts or "@ts-expect-error" in comments:
            return ""
        if not test.body:
            return ASSERTS_NOTHING
        if not verdicts and self._is_typescript and _is_about_types(title, test.body):
            return ""
        return vocabulary.flaw_without_assertions(verdicts, title, comments)

    def _in_block(self, nodes: Nodes) -> Iterator[str]:
        has_left = False
        for statement in statements(nodes):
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

    def _in_expression(self, nodes: Nodes) -> Iterator[str]:
        for part in chains(nodes):
            if isinstance(part, Chain):
                yield from self._in_chain(part)
            elif part.symbol == "{":
                yield from self._in_block(part.items)
            else:
                yield from self._in_expression(part.items)

    def _in_chain(self, chain: Chain) -> Iterator[str]:
        if verdict := self._verdict(chain):
            yield verdict
            return
        handler = function_in(chain.arguments()[0]) if chain.names[-1] == "catch" and chain.arguments() else None
        is_silenced = isinstance(handler, Function) and not handler.body
        for _, arguments in chain.calls:
            yield from (SWALLOWED if is_silenced else it for it in self._in_expression(arguments.items))

    def _verdict(self, chain: Chain) -> str:
        first, last = chain.names[0], chain.names[-1]
        if first == "expect" and chain.calls:
            return _expectation(chain) if chain.calls[0][0] in ("expect", "soft") else _FAILS
        is_method_of_context = first in (self._context, "t") and len(chain.names) > 1 and bool(chain.calls)
        if is_method_of_context and chain.names[1] in _CONTEXT_TOOLS:
            return ALWAYS_TRUE if last == "pass" else ""
        if is_method_of_context or (chain.calls and (first in self._asserts or "assert" in chain.names)):
            return ALWAYS_TRUE if first == "console" or _is_vacuous(last, chain.arguments()) else _FAILS
        if first == "require" and len(chain.calls) > 1 and _ASSERTION_MODULE.fullmatch(_first_string(chain)):
            return _FAILS
        # Handing on `t` or `done` lets other code fail the test, and so does a `done` that may never be called.
        if first in ("throw", "satisfies") or first in self._trusted or chain.names == [self._context]:
            return _FAILS
        called = [name for name, _ in chain.calls]
        is_check = any(_CHECKING_NAME.fullmatch(it) or vocabulary.sounds_like_a_check(it) for it in called)
        waits = chain.names == ["Promise"]
        return _FAILS if "should" in chain.names or (chain.calls and (is_check or waits)) else ""


def _is_about_types(title: str, body: Nodes) -> bool:
    """Return whether it is the compiler that judges a test."""
    declares_a_type = any(statement[0].symbol in ("type", "interface") for statement in statements(body))
    return declares_a_type or not {"type", "types", "infer", "infers", "inference"}.isdisjoint(vocabulary.words(title))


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
    return ALWAYS_TRUE if _is_vacuous("ok" if is_true else matcher, [*subject, *expected]) else _FAILS


def _is_vacuous(assertion: str, arguments: list[Nodes]) -> bool:
    match arguments:
        case [condition, *_] if assertion in _TRUTH:
            return truth(condition) is True
        case [left, right, *_] if _EQUALITY.fullmatch(assertion):
            is_same = digest(left) == digest(right)
            # Two different single values are how a test says "this line must not be reached".
            return (is_same and len(left) == 1) or (is_literal([*left, *right]) and (is_same or len(left) > 1))
    return False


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


def _is_test_support(module: str, path: str, product: frozenset[str]) -> bool:
    if not module.startswith((".", "@/", "~/", "#")) or vocabulary.module_name(module) in product:
        return False
    is_in_test_folder = vocabulary.is_test_support(path.rpartition("/")[0])
    return vocabulary.is_test_support(module) or (is_in_test_folder and module.startswith("./"))

"""Finds the tests of a JavaScript file, with the suites, hooks, loops and conditions around them."""

from collections import defaultdict
from collections.abc import Iterator

from attrs import evolve

from worksworn.domain.proof.source.javascript.assertions import Assertions
from worksworn.domain.proof.source.javascript.calls import DEFINERS, TestCall, as_test_call, skips_in
from worksworn.domain.proof.source.javascript.syntax import Chain, chains, declared, function_in, imported_module, truth
from worksworn.domain.proof.source.javascript.tokens import Node, Nodes, digest, names, split, statements, walk
from worksworn.domain.proof.source.outline import DefinedTest, Outline, Sign, Skips
from worksworn.domain.proof.source.product import Product
from worksworn.domain.proof.source.scope import Definition, Scope, merged

_HOOKS = {"before", "beforeEach", "beforeAll", "after", "afterEach", "afterAll", "setup", "teardown"}
_MOST_NAMES = 50


def find_tests(path: str, tree: Node, product: Product) -> Outline:
    finder = _Finder(tree, Assertions(path, tree, product))
    found = list(finder.in_block(tree.items, Scope(), is_chosen=False))
    tests = [
        test if is_chosen or not finder.exclusive else evolve(test, skips=test.skips + Skips(1))
        for test, is_chosen in found
    ]
    return Outline(
        tuple(tests), tuple(Sign(line, "an `only` keeps other tests from running") for line in finder.exclusive)
    )


_Found = Iterator[tuple[DefinedTest, bool]]
"""Each test, and whether an ``only`` chooses it."""


class _Finder:
    def __init__(self, tree: Node, assertions: Assertions) -> None:
        self.exclusive: list[int] = []
        self._assertions = assertions
        self._holders = _groups_with_tests(tree)

    def in_block(self, nodes: Nodes, outer: Scope, *, is_chosen: bool) -> _Found:
        block = statements(nodes)
        scope = outer.with_definitions(self._definitions(block))
        scope = evolve(scope, skips=scope.skips + sum(map(_skips_in_hook, block), Skips()))
        for statement in block:
            yield from self._in_statement(statement, scope, is_chosen)
            if [node.symbol for node in statement] == ["return"]:
                scope = evolve(scope, skips=scope.skips + Skips.when(True))

    def _definitions(self, block: list[Nodes]) -> dict[str, Definition]:
        parts = defaultdict(list)
        for statement in block:
            defined = [""] if _is_hook(statement) else declared(statement)[:_MOST_NAMES]
            if defined and not imported_module(statement) and not any(id(it) in self._holders for it in statement):
                definition = _definition_of(statement)
                for name in defined:
                    parts[name].append(definition)
        return {name: merged(definitions) for name, definitions in parts.items()}

    def _in_statement(self, statement: Nodes, outer: Scope, is_chosen: bool) -> _Found:
        parts = list(chains(statement))
        calls = [call for part in parts if isinstance(part, Chain) and (call := as_test_call(part))]
        if statement[0].symbol == "if":
            holds = None if any(node.symbol == "else" for node in statement) else truth(statement[1:2])
            outer = evolve(outer, skips=outer.skips + Skips.when(None if holds is None else not holds))
        for call in calls:
            yield from self._in_call(call, outer, is_chosen)
        if not calls and (holders := [node for node in statement if id(node) in self._holders]):
            # The rest of the statement is what a loop goes over, such as `cases.forEach`.
            scope = outer.depending_on(_definition_of([node for node in statement if id(node) not in self._holders]))
            for holder in holders:
                yield from self.in_block(holder.items, scope, is_chosen=is_chosen)

    def _in_call(self, call: TestCall, outer: Scope, is_chosen: bool) -> _Found:
        if call.is_exclusive:
            self.exclusive.append(call.line)
        is_chosen = is_chosen or call.is_exclusive
        scope = evolve(outer.depending_on(_definition_of(call.marks)), skips=outer.skips + call.skips)
        function = function_in(call.code)
        if function and (call.is_suite or any(id(node) in self._holders for node in call.code)):
            inner = list(
                self.in_block(function.body, evolve(scope, title=(*scope.title, call.title)), is_chosen=is_chosen)
            )
            yield from inner
            if inner:
                return
        if not call.is_suite:
            body = function.body if function else call.code
            test = DefinedTest(
                title=(call.title,),
                line=call.line,
                body=digest(body),
                digest=scope.digest_of(_definition_of(body)),
                skips=skips_in(body, call.context),
                flaw=self._assertions.flaw(call),
            )
            yield scope.holding(test), is_chosen


def _groups_with_tests(tree: Node) -> set[int]:
    """Return the ids of the groups that may define a test at any depth."""
    holders: set[int] = set()
    for group in reversed([node for node in walk([tree]) if node.items]):
        may_define = any(node.kind == "word" and DEFINERS.fullmatch(node.text) for node in group.items)
        if any(id(node) in holders for node in group.items) or (
            may_define and any(isinstance(part, Chain) and as_test_call(part) for part in chains(group.items))
        ):
            holders.add(id(group))
    return holders


def _definition_of(nodes: Nodes) -> Definition:
    return Definition(digest(nodes), frozenset(names(nodes)))


def _is_hook(statement: Nodes) -> bool:
    return statement[-1].symbol == "(" and len(statement) in (2, 4) and statement[-2].symbol in _HOOKS


def _skips_in_hook(statement: Nodes) -> Skips:
    functions = map(function_in, split(statement[-1].items)) if _is_hook(statement) else ()
    mentions_skip = _is_hook(statement) and "skip" in names(statement)
    return sum((skips_in(it.body, "t") for it in functions if it and mentions_skip), Skips())

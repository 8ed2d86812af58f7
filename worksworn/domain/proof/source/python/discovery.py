"""Finds the tests that pytest or unittest would collect from a Python file."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from attrs import evolve, frozen

from worksworn.domain.proof.source.outline import ANY_TEXT, POSSIBLE, DefinedTest, Outline, Skips
from worksworn.domain.proof.source.product import Product
from worksworn.domain.proof.source.python import skips
from worksworn.domain.proof.source.python.assertions import Assertions
from worksworn.domain.proof.source.python.definitions import applies_to_all, definition_of, definitions_in, is_test
from worksworn.domain.proof.source.python.syntax import Function, Module, digest, dotted, parameters, targets
from worksworn.domain.proof.source.python.truth import truth
from worksworn.domain.proof.source.scope import Scope

_MOST_INHERITED = 50_000
_TEST_FILE = re.compile(r"test.*|.*_tests?\.py")
_TEST_CLASS = re.compile("Test|Case|Suite|Spec")
_BASE_CLASS = re.compile("Base|Mixin|Contract|Abstract")
_PLAIN_BASES = {"object", "ABC", "Generic"}


@frozen
class _Class:
    """What a class hands down to its subclasses."""

    tests: dict[str, DefinedTest]
    digest: int
    skips: Skips
    has_foreign_base: bool


def find_tests(path: str, module: Module, product: Product) -> Outline:
    is_test_file = bool(_TEST_FILE.fullmatch(path.rpartition("/")[2]))
    finder = _Finder(module, Assertions(path, module, product), is_test_file)
    scope, own = finder.read(module.tree.body, Scope())
    # Settings can make a runner collect any file, but there a function that asserts nothing is more likely a helper.
    scope = evolve(scope, skips=scope.skips + Skips(not is_test_file))
    functions = [scope.holding(test) for test in own.values() if is_test_file or not test.flaw]
    return Outline((*functions, *finder.tests), heirs=tuple(finder.heirs), dormant=frozenset(finder.dormant))


class _Finder:
    def __init__(self, module: Module, assertions: Assertions, is_test_file: bool) -> None:
        self.tests: list[DefinedTest] = []
        self.heirs: list[DefinedTest] = []
        self.dormant: set[int] = set()
        self._module = module
        self._is_test_file = is_test_file
        self._assertions = assertions
        self._named_skips = skips.named_skips(module)
        self._classes: dict[str, _Class] = {}
        self._bases = {dotted(base) for it in module.nodes if isinstance(it, ast.ClassDef) for base in it.bases}
        self._called = {it.id for it in module.nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)}
        self._called |= {it.attr for it in module.nodes if isinstance(it, ast.Attribute)}
        self._is_for_unittest = not module.imports_from("pytest") and any(
            name in ("unittest", "unittest.TestCase") for name in module.imports.values()
        )
        self._inheritance_left = _MOST_INHERITED

    def read(self, body: list[ast.stmt], outer: Scope) -> tuple[Scope, dict[str, DefinedTest]]:
        """Collect the tests of the classes in a module or a class. Return its scope, and its own tests by name."""
        statements = list(_flattened(body))
        scope = self._scope(body, [statement for statement, _ in statements], outer)
        own = {}
        for definition, guards in self._surviving(statements):
            if isinstance(definition, ast.ClassDef):
                self._read_class(definition, evolve(scope, skips=scope.skips + guards))
            elif is_test(definition):
                own[definition.name] = self._test(definition, scope, guards)
            elif definition.name not in self._called:
                self.dormant.add(digest(*definition.body))
        return scope, own

    def _scope(self, body: list[ast.stmt], statements: list[ast.stmt], outer: Scope) -> Scope:
        set_ups = [it.body for it in statements if isinstance(it, Function) and applies_to_all(it)]
        found = skips.in_statements(chain(body, *set_ups), self._module, self._named_skips)
        return evolve(outer.with_definitions(definitions_in(statements)), skips=outer.skips + found)

    def _surviving(self, statements: list[tuple[ast.stmt, Skips]]) -> Iterable[tuple[Function | ast.ClassDef, Skips]]:
        """Return the definitions that no later statement replaces or deletes."""
        latest: dict[str, tuple[Function | ast.ClassDef, Skips]] = {}
        for statement, guards in statements:
            for name in _unbound_by(statement):
                if name in latest and not guards.count:
                    lost = latest.pop(name)[0]
                    self.dormant.update(digest(*it.body) for it in ast.walk(lost) if isinstance(it, Function))
            if isinstance(statement, Function | ast.ClassDef):
                latest[statement.name] = (statement, guards)
        return latest.values()

    def _test(self, function: Function, scope: Scope, guards: Skips) -> DefinedTest:
        module, named = self._module, self._named_skips
        found = guards + skips.in_marks(function.decorator_list, module, named)
        found += skips.in_statements(function.body, module, named)
        found += Skips(sum(name in named for name in parameters(function)))
        found += Skips(skips.is_all_conditional(function))
        definition = definition_of(*function.decorator_list, function.args, *function.body)
        return DefinedTest(
            title=(*scope.title, function.name),
            line=function.lineno,
            body=digest(*function.body),
            digest=scope.digest_of(definition),
            skips=found,
            flaw=self._assertions.flaw(function),
        )

    def _read_class(self, node: ast.ClassDef, outer: Scope) -> None:
        names = [dotted(base) for base in node.bases]
        parents = [self._classes[name] for name in names if name in self._classes]
        foreign = [name for name in names if name not in self._classes and name not in _PLAIN_BASES]
        has_foreign_base = bool(foreign) or any(parent.has_foreign_base for parent in parents)
        is_collected = has_foreign_base or (node.name.startswith("Test") and not self._is_for_unittest)
        scope, own = self.read(node.body, self._header(node, parents, outer))
        members = hash((scope.context, frozenset(scope.digests.maps[0].values())))
        inherited = self._inherit(parents, {name for it in node.body for name in _unbound_by(it)})
        self._classes[node.name] = _Class(inherited | own, members, scope.skips, has_foreign_base)

        is_base = node.name in self._bases or bool(_BASE_CLASS.search(node.name))
        if not (is_collected and self._is_test_file) and not is_base:
            scope = evolve(scope, skips=scope.skips + POSSIBLE)
        # A fake may have a method such as `test_connection`.
        holds_tests = is_base or any(_TEST_CLASS.search(name) for name in (node.name, *names))
        for test in own.values():
            if holds_tests or not test.flaw:
                self.tests.append(evolve(scope.holding(test), inheritable=is_base or not is_collected))
        if is_collected:
            heir = evolve(scope, context=members)
            self.tests += (evolve(heir.holding(test), inherited=True) for test in inherited.values())
        if any(not name.endswith("TestCase") for name in foreign):
            self.heirs.append(scope.holding(DefinedTest((ANY_TEXT,), node.lineno, members, members)))

    def _header(self, node: ast.ClassDef, parents: list[_Class], outer: Scope) -> Scope:
        """Return the scope that a class has from its name, decorators, bases and attributes."""
        attributes = [statement for statement in node.body if targets(statement)]
        scope = outer.depending_on(definition_of(*node.decorator_list, *node.bases, *attributes))
        handed_down = max((outer.skips, *(parent.skips for parent in parents)), key=lambda it: (it.certain, it.count))
        return evolve(
            scope,
            title=(*outer.title, node.name),
            context=hash((scope.context, *(parent.digest for parent in parents))),
            skips=handed_down + skips.in_marks(node.decorator_list, self._module, self._named_skips),
        )

    def _inherit(self, parents: list[_Class], overridden: set[str]) -> dict[str, DefinedTest]:
        offered = (item for parent in reversed(parents) for item in parent.tests.items())
        taken = list(islice(offered, self._inheritance_left))
        self._inheritance_left -= len(taken)
        return {name: test for name, test in taken if name not in overridden}


def _flattened(body: Iterable[ast.stmt], guards: Skips = Skips()) -> Iterator[tuple[ast.stmt, Skips]]:
    """Yield the statements of a scope, each with the conditions that it stands under."""
    for statement in body:
        match statement:
            case ast.If(condition, then, otherwise):
                holds = truth(condition)
                yield from _flattened(then, guards + Skips.when(None if holds is None else not holds))
                yield from _flattened(otherwise, guards + Skips.when(holds))
            case ast.Try(inner, _, otherwise):
                yield from _flattened([*inner, *otherwise], guards)
            case ast.With(_, inner) | ast.For(_, _, inner):
                yield from _flattened(inner, guards)
            case _:
                yield statement, guards


def _unbound_by(statement: ast.stmt) -> list[str]:
    """Return the names whose earlier definition is lost. ``test_x = wrap(test_x)`` keeps it."""
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Delete(names) | ast.Assign(names, ast.Constant() | ast.Lambda()):
            return [dotted(name) for name in names]
    return []

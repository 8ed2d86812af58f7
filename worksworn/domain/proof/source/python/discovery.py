"""Finds the tests that pytest or unittest would collect from a Python file."""

import ast
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from attrs import evolve, frozen

from worksworn.domain.proof.source.outline import ANY_TEXT, DefinedTest, Definition, Outline, deep_digest, deep_digests
from worksworn.domain.proof.source.python import skips
from worksworn.domain.proof.source.python.assertions import Assertions
from worksworn.domain.proof.source.python.definitions import applies_to_all, definition_of, definitions_in, is_test
from worksworn.domain.proof.source.python.skips import Skips
from worksworn.domain.proof.source.python.syntax import Function, Module, digest, dotted, parameters, targets
from worksworn.domain.proof.source.python.truth import truth

_MOST_INHERITED = 50_000
_PLAIN_BASES = {"object", "ABC", "Generic"}


@frozen
class _Scope:
    """A module or a class, with what it gives to each test in it."""

    title: tuple[str, ...] = ()
    digests: Mapping[str, int] = {}
    context: int = 0
    skips: Skips = Skips()
    inheritable: bool = False


@frozen
class _Class:
    """What a class hands down to its subclasses."""

    tests: dict[str, DefinedTest]
    digest: int
    skips: Skips
    has_foreign_base: bool


def find_tests(path: str, module: Module, product: frozenset[str]) -> Outline:
    finder = _Finder(module, Assertions(module, product))
    finder.read(module.tree.body, _Scope())
    file = path.rpartition("/")[2]
    # Elsewhere a function named test_* is a helper, but a class of tests may be imported or inherited.
    is_collected = "test" in file.lower().replace("conftest", "") or file.startswith(("check_", "spec_"))
    tests = [test for test in finder.tests if is_collected or len(test.title) > 1]
    return Outline(tuple(tests), heirs=tuple(finder.heirs), dormant=frozenset(finder.dormant))


class _Finder:
    def __init__(self, module: Module, assertions: Assertions) -> None:
        self.tests: list[DefinedTest] = []
        self.heirs: list[DefinedTest] = []
        self.dormant: set[int] = set()
        self._module = module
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

    def read(self, body: list[ast.stmt], outer: _Scope) -> tuple[_Scope, dict[str, DefinedTest]]:
        """Collect the tests of a module or a class. Return its scope, and its own tests without the scope's skips."""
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
        self.tests += (_within(scope, test) for test in own.values())
        return scope, own

    def _scope(self, body: list[ast.stmt], statements: list[ast.stmt], outer: _Scope) -> _Scope:
        own = definitions_in(statements)
        seen = {name: Definition(deep_digest(it, outer.digests), it.uses) for name, it in own.items()}
        digests = deep_digests(seen)
        set_up = [
            it
            for function in statements
            if isinstance(function, Function) and applies_to_all(function)
            for it in function.body
        ]
        found = skips.in_statements([*body, *set_up], self._module, self._named_skips)
        context = hash((outer.context, digests.get("")))
        return _Scope(outer.title, ChainMap(digests, outer.digests), context, outer.skips + found, outer.inheritable)  # type: ignore[arg-type]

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

    def _test(self, function: Function, scope: _Scope, guards: Skips) -> DefinedTest:
        module, named = self._module, self._named_skips
        found = guards + skips.in_marks(function.decorator_list, module, named)
        found += skips.in_statements(function.body, module, named)
        found += Skips(sum(name in named for name in parameters(function)))
        definition = definition_of(*function.decorator_list, function.args, *function.body)
        return DefinedTest(
            title=(*scope.title, function.name),
            line=function.lineno,
            body=digest(*function.body),
            digest=deep_digest(definition, scope.digests),
            skips=found.count,
            never_runs=found.certain,
            flaw=self._assertions.flaw(function),
            inheritable=scope.inheritable,
        )

    def _read_class(self, node: ast.ClassDef, outer: _Scope) -> None:
        names = [dotted(base) for base in node.bases]
        parents = [self._classes[name] for name in names if name in self._classes]
        foreign = [name for name in names if name not in self._classes and name not in _PLAIN_BASES]
        has_foreign_base = bool(foreign) or any(parent.has_foreign_base for parent in parents)
        is_collected = has_foreign_base or (node.name.startswith("Test") and not self._is_for_unittest)
        marks = skips.in_marks(node.decorator_list, self._module, self._named_skips)
        marks += Skips(any(parent.skips.count for parent in parents), any(parent.skips.certain for parent in parents))
        uncollected = Skips(not is_collected and node.name not in self._bases)
        attributes = [it for it in node.body if targets(it)]
        header = deep_digest(definition_of(*node.decorator_list, *node.bases, *attributes), outer.digests)
        start = _Scope(
            title=(*outer.title, node.name),
            digests=outer.digests,
            context=hash((outer.context, header, *(parent.digest for parent in parents))),
            skips=outer.skips + marks + uncollected,
            inheritable=not is_collected
            or any(word in node.name for word in ("Base", "Mixin", "Contract", "Abstract")),
        )
        scope, own = self.read(node.body, start)
        members = hash((scope.context, frozenset(scope.digests.maps[0].values())))  # type: ignore[attr-defined]
        inherited = self._inherit(parents, {name for it in node.body for name in _unbound_by(it)})
        if is_collected:
            heir = evolve(scope, context=members)
            self.tests += (evolve(_within(heir, test), inherited=True) for test in inherited.values())
        if any(not name.endswith("TestCase") for name in foreign):
            self.heirs.append(DefinedTest((*scope.title, ANY_TEXT), node.lineno, members, members))
        handed_down = Skips(scope.skips.count - outer.skips.count - uncollected.count, scope.skips.certain)
        self._classes[node.name] = _Class(inherited | own, members, handed_down, has_foreign_base)

    def _inherit(self, parents: list[_Class], overridden: set[str]) -> dict[str, DefinedTest]:
        offered = (item for parent in reversed(parents) for item in parent.tests.items())
        taken = list(islice(offered, self._inheritance_left))
        self._inheritance_left -= len(taken)
        return {name: test for name, test in taken if name not in overridden}


def _within(scope: _Scope, test: DefinedTest) -> DefinedTest:
    return evolve(
        test,
        title=(*scope.title, test.title[-1]),
        digest=hash((test.digest, scope.context)),
        skips=test.skips + scope.skips.count,
        never_runs=test.never_runs or scope.skips.certain,
    )


def _flattened(body: Iterable[ast.stmt], guards: Skips = Skips()) -> Iterator[tuple[ast.stmt, Skips]]:
    """Yield the statements of a scope, each with the conditions that it stands under."""
    for statement in body:
        match statement:
            case ast.If(condition, then, otherwise):
                holds = truth(condition)
                yield from _flattened(then, guards + Skips(holds is not True, holds is False))
                yield from _flattened(otherwise, guards + Skips(holds is not False, holds is True))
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

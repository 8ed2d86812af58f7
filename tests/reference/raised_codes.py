"""Finds every error code and review flag in the package's source, without running it.

The search starts at the calls that take a code, such as ``Refused(code, message)``. A function that passes one of its
parameters to such a call takes a code too, so its callers are searched in turn. An expression that cannot be followed
is reported, never skipped.
"""

import ast
from functools import cache
from typing import get_args, get_type_hints

from attrs import define, field, frozen

import worksworn as ww
from tests.support import ROOT
from worksworn.domain.world import KINDS

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
CALLS_THAT_ONLY_CATCH = {"isinstance", "issubclass", "suppress", "raises", "refusing"}
LOOKUP_MODULES = {"worksworn.domain.world", "worksworn.engine.read.view_index"}
"""The modules that build ``KIND_not_found`` for the kinds in ``kinds_that_are_looked_up``."""


@frozen
class CodeTaker:
    """A function or class that takes a code. One without a ``module`` is matched by its name alone."""

    name: str
    parameter: str = "code"
    position: int | None = 0
    module: str | None = None


@define
class Findings:
    codes: dict[str, list[str]] = field(factory=dict)
    """Each code, with the places that produce it."""
    unfollowed: list[str] = field(factory=list)


class Source:
    """A parsed module, in which each node knows its ``parent``."""

    def __init__(self, module, text):
        self.module, self.tree = module, ast.parse(text)
        self.nodes = list(ast.walk(self.tree))
        self.imports, self.references = {}, {}
        for node in self.nodes:
            for child in ast.iter_child_nodes(node):
                child.parent = node
            if isinstance(node, ast.ImportFrom):
                self.imports |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
        for node in self.nodes:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                self.references.setdefault(last_name(self.qualified(node)), []).append(node)

    def qualified(self, node):
        if isinstance(node, ast.Attribute):
            return f"{self.qualified(node.value)}.{node.attr}"
        return self.imports.get(node.id, f"{self.module}.{node.id}") if isinstance(node, ast.Name) else "?"

    def place(self, node):
        return f"{self.module}:{node.lineno}"


def last_name(dotted):
    return dotted.rpartition(".")[2]


def ancestors(node):
    while node := getattr(node, "parent", None):
        yield node


def assigned(scope, target):
    """Yield each value that the scope assigns to ``target``, or the statement if it has no value of its own."""
    for node in ast.walk(scope) if isinstance(scope, (*FUNCTIONS, ast.ClassDef)) else scope.body:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr | ast.AugAssign | ast.For | ast.comprehension):
            for left in getattr(node, "targets", None) or [node.target]:
                right = node if isinstance(node, ast.AugAssign) else getattr(node, "value", None) or node
                if isinstance(left, ast.Tuple):
                    parts = right.elts if isinstance(right, ast.Tuple) else [node] * len(left.elts)
                    yield from (part for name, part in zip(left.elts, parts, strict=False) if is_named(name, target))
                elif is_named(left, target):
                    yield right


def is_named(node, name):
    return isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) == name


class Search:
    def __init__(self, sources, *classes):
        self.sources = {source.module: source for source in sources}
        self.findings, self.takers = Findings(), set()
        self.classes = set(classes)
        for name in classes:
            self.follow_callers(CodeTaker(name))

    def follow_callers(self, taker):
        if taker in self.takers:
            return
        self.takers.add(taker)
        for source in self.sources.values():
            for node in source.references.get(taker.name, ()):
                if taker.module is None or source.qualified(node) == f"{taker.module}.{taker.name}":
                    self.follow_use(source, node, taker)

    def follow_use(self, source, node, taker):
        match node.parent:
            case ast.Call(func=called) as call if called is node:
                self.follow_argument(source, call, taker)
            case ast.ClassDef() as subclass:
                self.follow_subclass(source, subclass, taker)
            case ast.Call(func=called) if last_name(source.qualified(called)) not in CALLS_THAT_ONLY_CATCH:
                self.give_up(source, node.parent)
            case ast.Assign() | ast.Dict() | ast.IfExp() | ast.Return():
                self.give_up(source, node.parent)

    def follow_subclass(self, source, subclass, taker):
        self.classes.add(subclass.name)
        calls = [node for node in ast.walk(subclass) if is_named(getattr(node, "func", None), "super().__init__")]
        for call in calls:
            self.follow_argument(source, call, taker)
        if not calls:
            self.follow_callers(CodeTaker(subclass.name, taker.parameter, taker.position))

    def follow_argument(self, source, call, taker):
        given = [keyword.value for keyword in call.keywords if keyword.arg == taker.parameter]
        before = [] if taker.position is None else call.args[: taker.position + 1]
        if any(isinstance(a, ast.Starred) for a in before) or any(keyword.arg is None for keyword in call.keywords):
            self.give_up(source, call)
        elif given or (taker.position is not None and taker.position < len(call.args)):
            self.follow(source, given[0] if given else before[-1])

    def follow_error_documents(self):
        """Follow the code of each dictionary that is written out as ``{"code": ..., "message": ...}``."""
        for source in self.sources.values():
            for node in (node for node in source.nodes if isinstance(node, ast.Dict)):
                keys = [getattr(key, "value", None) for key in node.keys]
                if "code" in keys and "message" in keys:
                    self.follow(source, node.values[keys.index("code")])

    def follow(self, source, node):
        """Record each code that the expression can evaluate to."""
        options = []
        match node:
            case ast.Constant(value=str(code)):
                self.record(source, node, [code])
            case ast.UnaryOp(operand=ast.Constant(value=int())):
                pass  # A JSON-RPC error's number.
            case ast.IfExp():
                options = [node.body, node.orelse]
            case ast.BoolOp(op=ast.Or()):
                options = node.values
            case ast.Call(func=ast.Attribute(value=ast.Dict() as table, attr="get"), args=[_, default]):
                options = [*table.values, default]
            case ast.Call(func=ast.Attribute(attr="choice"), args=[ast.Tuple(elts=choices)]):
                options = choices
            case ast.JoinedStr(values=[ast.FormattedValue(), ast.Constant(value="_not_found")]) if (
                source.module in LOOKUP_MODULES
            ):
                self.record(source, node, [f"{kind}_not_found" for kind in self.kinds_that_are_looked_up()])
            case ast.Name():
                self.follow_name(source, node)
            case ast.Subscript() if ast.unparse(node).endswith("['error']['code']"):
                pass  # The code of an error document from our own server.
            case ast.Attribute(attr="code") if self.is_error(node.value):
                pass  # An existing error's code, which is found where that error is raised.
            case ast.Attribute(value=ast.Name(id="self")):
                owner = next(scope for scope in ancestors(node) if isinstance(scope, ast.ClassDef))
                options = list(assigned(owner, ast.unparse(node))) or self.give_up(source, node)
            case ast.Attribute():
                self.follow_constant(source, node)
            case _:
                self.give_up(source, node)
        for option in options or ():
            self.follow(source, option)

    def follow_name(self, source, node):
        for scope in ancestors(node):
            if isinstance(scope, ast.match_case) and (codes := matched_strings(scope, node.id)):
                return self.record(source, node, codes)
            if isinstance(scope, FUNCTIONS):
                values = list(assigned(scope, node.id))
                for value in values:
                    self.follow(source, value)
                if self.follow_parameter(source, scope, node.id) or values:
                    return None
        return self.follow_constant(source, node)

    def follow_parameter(self, source, function, name):
        """Follow the default and the callers of a parameter. Return False if the function has no such parameter."""
        arguments = function.args
        positional = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
        defaults = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
        defaults |= {a.arg: default for a, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)}
        if name not in (*positional, *defaults):
            return False
        if defaults.get(name):
            self.follow(source, defaults[name])
        is_method = isinstance(function.parent, ast.ClassDef)
        position = positional.index(name) - (positional[0] in ("self", "cls")) if name in positional else None
        called = function.parent.name if function.name == "__init__" else function.name
        self.follow_callers(CodeTaker(called, name, position, None if is_method else source.module))
        return True

    def follow_constant(self, source, node):
        module, _, name = source.qualified(node).rpartition(".")
        values = list(assigned(self.sources[module].tree, name)) if module in self.sources else []
        for value in values or self.give_up(source, node) or ():
            self.follow(self.sources[module], value)

    def is_error(self, node):
        """Return whether the variable was bound by ``except``, or is annotated as one of the error classes."""
        name = ast.unparse(node)
        for scope in ancestors(node):
            if isinstance(scope, ast.ExceptHandler) and scope.name == name:
                return True
            for part in ast.walk(scope) if isinstance(scope, (*FUNCTIONS, ast.ClassDef)) else ():
                declares = getattr(part, "arg", None) == name or is_named(getattr(part, "target", None), name)
                if declares and getattr(part, "annotation", None):
                    return any(kind in ast.unparse(part.annotation) for kind in self.classes)
        return False

    def kinds_that_are_looked_up(self):
        """Return the kinds of ``KIND_not_found``: those of ``Engine.find``, and each aggregate in a ``world.get``."""
        streams = {kind.state.__name__: stream for stream, kind in KINDS.items()}
        kinds = set(get_args(get_type_hints(ww.Engine.find)["kind"]))
        for source in self.sources.values():
            for node in source.references.get("get", ()):
                match node.parent:
                    case ast.Call(args=[ast.Name(id=aggregate), _]) if aggregate in streams:
                        kinds.add(streams[aggregate])
        return kinds

    def record(self, source, node, codes):
        for code in codes:
            self.findings.codes.setdefault(code, []).append(source.place(node))

    def give_up(self, source, node):
        place = source.place(node if hasattr(node, "lineno") else node.parent)
        self.findings.unfollowed.append(f"{place}: {ast.unparse(node)}")


def matched_strings(case, name):
    """Return the strings that ``name`` can be inside a clause such as ``case "a" | "b"``, if it is the subject."""
    subject = case.parent.subject
    patterns = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
    values = [getattr(pattern, "value", None) for pattern in patterns]
    if is_named(getattr(subject, "target", subject), name) and all(isinstance(v, ast.Constant) for v in values):
        return [value.value for value in values]
    return []


@cache
def package_sources(root=ROOT):
    paths = sorted((root / "worksworn").rglob("*.py"))
    modules = (".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__") for path in paths)
    return [Source(module, path.read_text("utf-8")) for module, path in zip(modules, paths, strict=True)]


def error_codes(sources):
    search = Search(sources, "WorkswornError", "JobError")
    search.follow_error_documents()
    return search.findings


def review_flags(sources):
    return Search(sources, "Flag").findings

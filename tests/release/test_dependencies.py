"""We import only what we declare, and use a package's internals only if we cap it at the minor version that we test."""

import ast
import sys
from importlib.metadata import packages_distributions

import pytest
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.release.packages import DECLARED, bound, pins
from tests.support import ROOT

# What we use of each package that is private, undocumented or marked unstable. Add to it only if there is no other way.
INTERNALS = {
    "agent-client-protocol": {"Transport", "UsageUpdate"},
    "click": {"Exit", "NoArgsIsHelpError"},
    "eventsourcing": {"_insert_events", "_insert_stored_events", "_fetch_ids_after_insert_events", "_notify_channel"},
    "psycopg": {"Connection.wait"},
    "uvicorn": {"LifespanOff", "H11Protocol", "Server.startup", "Server.server_state"},
}
# The simulator is an event loop, and asyncio has no public names for whoever writes one.
OF_PYTHON = {"worksworn.testing.simulation.virtual_loop": {"_get_running_loop", "_set_running_loop", "_run"}}

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_text())
    for path in sorted(ROOT.glob("worksworn/**/*.py"))
}


def imports(tree):
    """Each dotted name that the module imports."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=str(module), names=names, level=0):
                yield from (f"{module}.{alias.name}" for alias in names)


def third_party(tree):
    return [name for name in imports(tree) if name.split(".")[0] not in {"worksworn", *sys.stdlib_module_names}]


def undeclared(tree, providers):
    modules = {name.split(".")[0] for name in third_party(tree)}
    return {name for name in modules if not DECLARED.keys() & set(map(canonicalize_name, providers.get(name, ())))}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name != "_"


def own_members(tree):
    """The methods and fields that the module gives its own classes."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                yield node.attr
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name


def private_names(tree):
    """Those that belong neither to this module nor to one of ours that it imports."""
    imported = {part for name in imports(tree) for part in (name, name.rpartition(".")[0])}
    ours = {
        name
        for source in (tree, *(SOURCES[name] for name in imported & SOURCES.keys()))
        for name in own_members(source)
    }
    used = set()
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
                used.add(name)
            case ast.Call(func=ast.Name(id="getattr" | "setattr" | "hasattr"), args=[_, ast.Constant(str(name)), *_]):
                used.add(name)
    in_imports = {part for name in third_party(tree) for part in name.split(".")}
    # A named tuple's methods are public, and have an underscore only to keep clear of its fields.
    return set(filter(is_private, in_imports | (used - ours - {"_replace", "_asdict", "_fields"})))


def private_overrides(tree):
    """The private names that a class of the module defines and a package's base class has too."""
    packages = {name.split(".")[0] for name in third_party(tree)}
    names = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and packages & {name.split(".")[0] for name in imports(node)}:
            exec(ast.unparse(node), names)
    for node in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        for base in (ast.unparse(base).partition("[")[0] for base in node.bases):
            if base.split(".")[0] in names:
                yield from filter(is_private, set(own_members(node)) & set(dir(eval(base, names))))


def unlisted(tree, providers):
    packages = {canonicalize_name(one) for name in third_party(tree) for one in providers.get(name.split(".")[0], ())}
    allowed = set().union(*(INTERNALS.get(package, ()) for package in packages))
    return {*private_names(tree), *private_overrides(tree)} - allowed


@pytest.fixture(scope="module")
def providers():
    return packages_distributions()


def test_every_package_that_we_import_is_declared(providers):
    assert {module: found for module, tree in SOURCES.items() if (found := undeclared(tree, providers))} == {}


def test_every_private_name_that_we_use_is_listed_for_its_package(providers):
    assert {module: found for module, tree in SOURCES.items() if (found := unlisted(tree, providers))} == OF_PYTHON


@pytest.mark.parametrize("package", INTERNALS)
def test_a_package_whose_internals_we_use_is_capped_at_the_minor_version_that_we_test(package):
    tested = pins()[package]

    assert bound(DECLARED[package], "<") == Version(f"{tested.major}.{tested.minor + 1}")


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("from rich._loop import loop_last", "_loop"),
        ("import starlette._utils", "_utils"),
        ("from psutil import _common", "_common"),
        ("def lines(console): return console._buffer", "_buffer"),
        ("def lines(console): return getattr(console, '_buffer')", "_buffer"),
        ("import cattrs\ncattrs.gen.make_dict_structure_fn(_cattrs_use_alias=True)", "_cattrs_use_alias"),
        ("import rich.console as c\nclass Ours(c.Console):\n    def _check_buffer(self): ...", "_check_buffer"),
        ("from psutil import Process\nclass Ours(Process):\n    def f(self): self._init()", "_init"),
        ("import rich\ndef write(other): other._insert_events()", "_insert_events"),
    ],
)
def test_a_private_name_of_another_package_is_noticed(providers, source, name):
    assert unlisted(ast.parse(source), providers) == {name}


def test_a_package_that_only_comes_with_another_is_noticed(providers):
    source = "import json, attrs\ndef late():\n    from h11 import Request\n    import not_installed"

    assert undeclared(ast.parse(source), providers) == {"h11", "not_installed"}

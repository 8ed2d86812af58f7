"""The pages of the Python API: one for each public package."""

import inspect
import re
from importlib import import_module
from typing import Any

import attrs

import worksworn as ww
from tests.reference.introspection import (
    attribute_docstrings,
    constant_docstring,
    default_of,
    method_docstring,
    our_bases,
    own_docstring,
    python_type,
    python_value,
)
from tests.reference.page import Page, anchor, code, sentence_list
from tests.release import surface
from worksworn import testing

PAGES = {
    "worksworn": "python.md",
    "worksworn.ports": "python-ports.md",
    "worksworn.gate": "python-gate.md",
    "worksworn.testing": "python-testing.md",
}
SECTIONS = {
    "worksworn": ("The engine", "Configuration", "Commands", "Session reports", "Views", "Values", "Errors"),
    "worksworn.ports": ("Ports", "Data types"),
    "worksworn.gate": ("Classes",),
    "worksworn.testing": tuple(code(module) for module in surface.MODULES if module.startswith("worksworn.testing")),
}
INTRODUCTIONS = {
    "The engine": "`open_engine` returns an `Engine`, and the other classes here are used with one.",
    "Configuration": "The [configuration reference](configuration.md) shows the same fields as TOML keys.",
    "Commands": "Pass a command to [`Engine.send`](#enginesend).",
    "Session reports": "A host that runs its own agents sends these for a session that it has claimed.",
    "Views": "The engine's queries return these. Read their fields, but do not construct them.",
    "Values": "These immutable values are the fields of commands and views.",
    "Errors": "The [error reference](errors.md) explains each `code`.",
    "Ports": "Each port is a `typing.Protocol`, so an adapter needs its methods and no base class.",
}
FIRST = ("open_engine", "Engine", "load_config", "Config", "Command", "WorkswornError", "Refused")
"""What to read first. The rest of each section is in alphabetical order."""
ALSO_IN_THE_ENGINE = ("open_engine", "Runner", "Conversation", "CallbackRelay", "LogCodec")
CONVENTIONS = """
    The public API is the names in {packages}, and the fields and methods of what they return. Every other module is
    private. A class that is marked *not exported* is one that you receive but cannot import. A type that has no entry
    in this reference, and is not from another library, is private.
"""
LINE_LENGTH = 100
MOST_METHODS_WITHOUT_AN_INDEX = 5


@attrs.frozen
class Entry:
    name: str
    thing: object
    module: str
    """The public module that documents it."""
    exported: bool

    @property
    def package(self):
        return ".".join(self.module.split(".")[:2])

    @property
    def is_constant(self):
        """Whether it is a constant or a type alias, and not a class or a function."""
        return not (inspect.isclass(self.thing) or inspect.isfunction(self.thing)) or self.thing is Any

    @property
    def section(self):
        if self.package == "worksworn.testing":
            return code(self.module)
        if self.package == "worksworn.ports":
            return "Ports" if surface.is_protocol(self.thing) else "Data types"
        return "Classes" if self.package == "worksworn.gate" else self._section_in_worksworn()

    def _section_in_worksworn(self):
        bases, defined_in = getattr(self.thing, "__mro__", ()), self.thing.__module__
        if self.name in ALSO_IN_THE_ENGINE or self.thing in (ww.Engine, *surface.components_of(ww.Engine).values()):
            return "The engine"
        if ww.WorkswornError in bases:
            return "Errors"
        if ww.Command in bases:
            return "Commands" if defined_in == ww.Command.__module__ else "Session reports"
        if defined_in.endswith(".config"):
            return "Configuration"
        return "Views" if re.match(r"worksworn\.(projections|engine)", defined_in) else "Values"


def find_entries():
    """Return an entry for each public name and each class that is handed out, by name."""
    entries = {}
    # A name that both `worksworn` and `worksworn.ports` export is documented beside its port.
    for module in sorted(surface.MODULES, key=lambda module: module != "worksworn.ports"):
        for name in import_module(module).__all__:
            if not inspect.ismodule(thing := getattr(import_module(module), name)):
                entries.setdefault(name, Entry(name, thing, module, exported=True))
    public = surface.public_objects()
    for module in surface.MODULES:
        queue = [entry.thing for entry in entries.values() if entry.module == module and not entry.is_constant]
        for thing in queue:
            types = (part for kind in surface.handed_out_by(thing) for part in surface.types_within(kind))
            handed_out = [kind for kind in types if inspect.isclass(kind) and kind in public]
            # The base classes of a contract suite provide fixtures that its users must know about.
            bases = our_bases(thing) if module == "worksworn.testing.contracts" else []
            for kind in *handed_out, *bases:
                if kind.__name__ not in entries:
                    entries[kind.__name__] = Entry(kind.__name__, kind, module, exported=False)
                    queue.append(kind)
    return entries


class PackagePage:
    """Writes the page of one public package."""

    def __init__(self, package, entries):
        self.package, self.entries = package, entries
        targets = {name: PAGES[entry.package] for name, entry in entries.items()}
        self.page = Page(PAGES[package], f"Python API: {code(package)}", targets)
        constants = {name: entry.thing for name, entry in entries.items() if entry.is_constant}
        self.values = {name: thing for name, thing in constants.items() if isinstance(thing, tuple)}
        # `Json` is `Any`, and not every `Any` is JSON.
        self.aliases = {
            name: thing for name, thing in constants.items() if name not in self.values and thing is not Any
        }

    def write(self):
        page, sections = self.page, {title: [] for title in SECTIONS[self.package]}
        order = {name: place for place, name in enumerate(FIRST)}
        for name in sorted(self.entries, key=lambda name: (order.get(name, len(order)), name.lower())):
            if self.entries[name].package == self.package:
                sections[self.entries[name].section].append(name)
        self.introduce()
        page.contents(sections)
        for title, names in sections.items():
            page.heading(2, title)
            page.add(INTRODUCTIONS.get(title))
            if (module := title.strip("`")) in surface.MODULES and module != self.package:
                page.add(self.module_docstring(module))
            for name in names:
                self.entry(self.entries[name])
        return page

    def module_docstring(self, module):
        return self.page.prose(import_module(module).__doc__, required_for=f"module {module}")

    def introduce(self):
        packages = sentence_list([f"[{code(package)}]({name})" for package, name in PAGES.items()])
        self.page.add(self.module_docstring(self.package), " ".join(CONVENTIONS.format(packages=packages).split()))
        exported = (self.entries[name] for name in import_module(self.package).__all__)
        if elsewhere := [self.page.link(entry.name) for entry in exported if entry.package != self.package]:
            self.page.add(f"{code(self.package)} also exports {sentence_list(elsewhere)}.")

    def entry(self, entry):
        self.page.heading(3, code(entry.name))
        if entry.is_constant:
            self.constant(entry)
        elif inspect.isclass(entry.thing):
            self.class_(entry)
        else:
            self.function(entry.name, entry.thing, entry.thing.__doc__)

    def constant(self, entry):
        page, thing = self.page, entry.thing
        if entry.name not in self.values:
            others = {name: alias for name, alias in self.aliases.items() if name != entry.name}
            page.code_block("pyi", f"{entry.name} = {python_type(thing, others)}")
        docstring = constant_docstring(entry.module, entry.name)
        page.add(page.prose(docstring, required_for=f"{entry.module}.{entry.name} (a string after its assignment)"))
        if thing is testing.INVARIANTS:
            rows = [(code(i.__name__), page.prose(i.__doc__, required_for=qualified_name(i))) for i in thing]
            page.table(("Invariant", "Description"), rows)

    def class_(self, entry):
        page, kind = self.page, entry.thing
        constructible = surface.has_public_constructor(kind, entry.exported)
        if constructible and surface.fields_of(kind):
            page.code_block("pyi", call_syntax(entry.name, field_order(kind)))
        elif constructible and not attrs.has(kind) and any("__init__" in vars(base) for base in our_bases(kind)):
            page.code_block("pyi", self.signature(entry.name, kind.__init__, returns=False))
        page.add(page.prose(own_docstring(kind), required_for=qualified_name(kind)), " ".join(self.remarks(entry)))
        self.fields(kind, constructible)
        methods = self.methods_to_list(kind)
        if len(methods) > MOST_METHODS_WITHOUT_AN_INDEX:
            page.add("Methods: " + ", ".join(f"[{code(name)}](#{anchor(entry.name + name)})" for name in methods))
        for name, function in methods.items():
            page.heading(4, code(f"{entry.name}.{name}"))
            self.function(name, function, method_docstring(kind, name), is_property=function is not getattr(kind, name))

    def methods_to_list(self, kind):
        """Return the methods, except those that are documented in a base class or only in a port."""
        inherited = {method for base in self.documented_bases(kind) for method in surface.methods_of(base).values()}
        in_ports = {name for port in self.ports_implemented_by(kind) for name in surface.methods_of(port)}
        return {
            name: function
            for name, function in surface.methods_of(kind).items()
            if function not in inherited and (name not in in_ports or method_docstring(kind, name))
        }

    def remarks(self, entry):
        kind = entry.thing
        if not entry.exported:
            yield "*Not exported.*"
        if (bases := self.documented_bases(kind)) and ww.Command not in bases:
            yield f"Extends {self.page.link(bases[0].__name__)}."
        if ports := self.ports_implemented_by(kind):
            yield f"Implements {sentence_list([self.page.link(port.__name__) for port in ports])}."
        if issubclass(kind, ww.Command) and kind is not ww.Command:
            yield f"The actor must be {sentence_list([code(actor) for actor in kind.BY], 'or')}."

    def documented_bases(self, kind):
        on_this_page = [entry.thing for entry in self.entries.values() if entry.package == self.package]
        return [base for base in our_bases(kind)[1:] if base in on_this_page]

    def ports_implemented_by(self, kind):
        ports = (entry.thing for entry in self.entries.values() if surface.is_protocol(entry.thing))
        return [] if surface.is_protocol(kind) else [port for port in ports if implements(kind, port)]

    def fields(self, kind, constructible):
        docstrings, rows = attribute_docstrings(kind), {}
        for field, hint in surface.fields_of(kind):
            default = (
                "required" if field.default is attrs.NOTHING else code(python_value(default_of(field), self.values))
            )
            rows[field.name] = self.linked_type(hint), default if constructible else ""
        rows |= {name: (self.linked_type(hint), "") for name, hint in surface.components_of(kind).items()}
        if not attrs.has(kind):
            inherited = {name for base in self.documented_bases(kind) for name in attribute_docstrings(base)}
            for name in *surface.ATTRIBUTES.get(kind.__name__, ()), *docstrings:
                if not name.startswith("_") and name not in inherited:
                    rows.setdefault(name, ("", ""))
        header = "Field" if attrs.has(kind) else "Attribute", "Type", "Default", "Description"
        self.page.table(header, [(code(n), *row, self.page.prose(docstrings.get(n))) for n, row in rows.items()])

    def function(self, name, function, docstring, *, is_property=False):
        if is_property:
            source = f"{name}: {python_type(surface.hints_of(function)['return'], self.aliases)}  # read-only"
        else:
            is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
            source = self.signature(f"{'async ' * is_async}def {name}", function)
        self.page.code_block("pyi", source)
        self.page.add(self.page.prose(docstring, required_for=qualified_name(function)))
        owner = function.__qualname__.partition(".")[0]
        types = " ".join(python_type(hint, self.aliases) for hint in surface.hints_of(function).values())
        if links := [self.page.link(name) for name in self.documented_names(types) if name != owner]:
            self.page.add(f"Types: {', '.join(links)}")

    def signature(self, head, function, *, returns=True):
        hints, parts = surface.hints_of(function), []
        parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
        for parameter, following in zip(parameters, [*parameters[1:], None], strict=False):
            if parameter.kind is parameter.KEYWORD_ONLY and not any(part.startswith("*") for part in parts):
                parts.append("*")
            text = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "") + parameter.name
            if parameter.name in hints:
                text += f": {python_type(hints[parameter.name], self.aliases)}"
            if parameter.default is not parameter.empty:
                text += f" = {python_value(parameter.default, self.values)}"
            parts.append(text)
            if parameter.kind is parameter.POSITIONAL_ONLY and not (following and following.kind is parameter.kind):
                parts.append("/")
        result = f" -> {python_type(hints['return'], self.aliases)}" if returns and "return" in hints else ""
        return call_syntax(head, parts, result)

    def documented_names(self, source):
        names = re.findall(r'(?<![\w."-])[A-Z]\w+', source)
        return [name for name in dict.fromkeys(names) if self.page.is_documented(name)]

    def linked_type(self, hint):
        source = python_type(hint, self.aliases)
        match self.documented_names(source):
            case []:
                return code(source)
            case [name]:
                return self.page.link(name, source)
            case names:
                return f"{code(source)} (see {', '.join(map(self.page.link, names))})"


def implements(kind, port):
    """Return whether the class has each method of the protocol, with the same number of parameters."""

    def arities(owner):
        return {name: len(inspect.signature(method).parameters) for name, method in surface.methods_of(owner).items()}

    # An attribute can stand in for a property, and only an instance would show it.
    methods = {name: arity for name, arity in arities(port).items() if inspect.isfunction(getattr(port, name))}
    return (methods or arities(port)).items() <= arities(kind).items()


def field_order(kind):
    """Return which fields may be passed by position. The table of fields has their types and defaults."""
    fields = [field for field, _ in surface.fields_of(kind)]
    positional = [field.name for field in fields if not field.kw_only]
    keywords = [field.name for field in fields if field.kw_only]
    return [*positional, "*", *(keywords if len(keywords) <= 4 else ["..."])] if keywords else positional


def call_syntax(head, parameters, result=""):
    if len(line := f"{head}({', '.join(parameters)}){result}") <= LINE_LENGTH or not parameters:
        return line
    return "\n".join((f"{head}(", *(f"    {parameter}," for parameter in parameters), f"){result}"))


def qualified_name(thing):
    return f"{thing.__module__}.{thing.__qualname__}"


def pages():
    entries = find_entries()
    return [PackagePage(package, entries).write() for package in PAGES]

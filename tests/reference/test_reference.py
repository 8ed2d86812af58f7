"""The generated reference is up to date, complete, and the same on every machine."""

import re
import tomllib
from collections import Counter

import attrs
import click
import pytest

from tests.reference import cli_page, configuration_page
from tests.reference.generate import FOLDER, all_pages, gaps
from tests.reference.introspection import python_value
from tests.reference.page import Page, anchor
from tests.reference.raised_codes import package_sources
from tests.release import surface
from tests.support import ROOT


@pytest.fixture(scope="module")
def pages():
    return all_pages()


def anchors_in(page):
    outside_code = re.sub(r"```.*?```", "", page.text, flags=re.S)
    return [anchor(heading) for heading in re.findall(r"^#+ (.*)", outside_code, re.M)]


def test_the_pages_are_up_to_date(pages):
    written = {path.name: path.read_text("utf-8") for path in FOLDER.iterdir()}
    stale = [page.name for page in pages if written.pop(page.name, None) != page.text]

    assert not stale, f"Out of date in docs/reference: {', '.join(stale)}. Run `make reference`, and commit the result."
    assert not written, f"`make reference` does not generate these pages. Delete them: {', '.join(written)}"


def test_everything_public_has_a_description(pages):
    if missing := gaps(pages):
        advice = "Give each of these a docstring or a help text, then run `make reference`:"
        pytest.fail("\n".join((advice, *missing)), pytrace=False)


def test_everything_in_the_public_surface_has_a_heading(pages):
    headings = {name for page in pages for name in re.findall(r"^#+ `(.*)`$", page.text, re.M)}
    names = {
        match[1] or match[2]
        for item in surface.recorded()
        if (match := re.fullmatch(r"(?:class|def|event|file) ([^@]+)(?:@\d+)?|(worksworn .*)", item))
    }
    methods = {name for name in names if re.match(r"[A-Z]\w+\.", name)}

    assert names - methods - headings == set()
    # A method that a class inherits, or has because it implements a port, is documented there.
    assert {name.partition(".")[2] for name in methods} <= {name.partition(".")[2] for name in headings}


def test_each_link_has_exactly_one_target(pages):
    anchors = {page.name: Counter(anchors_in(page)) for page in pages}
    links = {(page.name, *link) for page in pages for link in re.findall(r"]\(([\w.-]*)#([^)]*)\)", page.text)}

    assert len(links) > 400
    assert [link for link in links if anchors[link[1] or link[0]][link[2]] != 1] == []


def test_no_page_shows_a_private_module_an_address_or_this_machine(pages):
    text = "".join(page.text for page in pages)
    dotted = set(re.findall(r"\bworksworn(?:\.[a-z_]+)+", text)) - {"worksworn.toml"}
    public = {*surface.MODULES, *(f"{module}.{name}" for module in surface.MODULES for name in exports(module))}

    assert dotted - public == set()
    assert re.findall(rf" at 0x\w+|<class |<function |{re.escape(str(ROOT))}/", text) == []


def exports(module):
    return surface.recorded()[f"module {module}"]


def test_every_variable_of_ours_is_listed():
    strings = (getattr(node, "value", None) for source in package_sources() for node in source.nodes)
    used = {text for text in strings if isinstance(text, str) and re.fullmatch(r"WORKSWORN(_[A-Z]+)+", text)}
    listed = {name for _, variables in configuration_page.VARIABLES.values() for name in variables}

    assert used == {name for name in listed if name.startswith("WORKSWORN_")}


@pytest.mark.parametrize("kind", surface.CONFIG_FILES.values())
def test_each_default_is_shown_as_valid_toml(kind):
    for field in attrs.fields(kind):
        if (shown := configuration_page.toml_default(field)) != "none":
            assert tomllib.loads(f"key = {shown.strip('`')}")["key"] == field.default


def test_a_command_or_an_option_without_help_is_a_gap():
    page = Page("cli.md", "Commands")

    cli_page.describe(page, "tool bare", click.Command("bare", params=[click.Option(["--quiet"], is_flag=True)]))

    assert page.gaps == ["command tool bare", "option tool bare --quiet"]


def test_an_example_in_a_help_text_keeps_its_lines():
    page = Page("cli.md", "Commands")

    cli_page.describe(page, "tool go", click.Command("go", help="Go.\n\n    \b\n    tool go *\n      --far\n    "))

    assert page.text.endswith("Go.\n\n```text\ntool go *\n  --far\n```\n")


@pytest.mark.parametrize(
    ("docstring", "markdown"),
    [
        ("Return a\n    ``Board``, or ``None``.", "Return a [`Board`](other.md#board), or `None`."),
        ("Takes <name> or *, with --yes.", r"Takes \<name> or \*, with `--yes`."),
        ("Each *simple command* counts.", "Each *simple command* counts."),
        ("Refuses with ``<kind>_not_found``.", "Refuses with `<kind>_not_found`."),
        ("One of:\n\n    - this\n      thing\n    - that", "One of:\n\n- this thing\n- that"),
        ("Like so::\n\n        go()\n\n    Done.", "Like so:\n\n```text\ngo()\n```\n\nDone."),
    ],
)
def test_a_docstring_becomes_markdown(docstring, markdown):
    assert Page("page.md", "Page", {"Board": "other.md"}).prose(docstring) == markdown


@pytest.mark.parametrize("default", [lambda: 0, ROOT, object(), (ROOT, 1), {1, 2}])
def test_a_default_that_could_differ_between_runs_is_not_shown(default):
    assert python_value(default, {}) == "..."

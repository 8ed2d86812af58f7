"""Finds Python product code that asks whether it is being tested."""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from worksworn.domain.proof.source.outline import Sign
from worksworn.domain.proof.source.python.syntax import Function, Module, dotted, last_name, strings, walk
from worksworn.domain.proof.source.vocabulary import OWN_VARIABLE, RUNNER_VARIABLE, TEST_PATH, detects_tests

_RUNNER = re.compile(r"(^|[/ ])(_?pytest|py\.test|unittest|nose2?|conftest)($|[./ ])|^tests?[._]\w")
_HOOK = re.compile(
    r"pytest_(add|(un)?configure|collect|runtest|pyfunc|session|generate|report|terminal|fixture|assert)"
)
_TEST_NAME = re.compile(r"(^|/)(test_|tests?/|tests?$)|_test(\.py)?$|pytest|unittest")
_PROCESS_FACTS = ("sys.modules", "sys.argv", "sys.orig_argv", "__main__.__file__", "__main__.__spec__")
_STACK_READERS = {"stack", "currentframe", "_getframe", "extract_stack", "format_stack", "getouterframes", "walk_stack"}
_SEARCHES = {
    "get",
    "getenv",
    "startswith",
    "endswith",
    "find",
    "search",
    "match",
    "count",
    "isdisjoint",
    "intersection",
}
_LARGEST_ALIAS = 12
_FILE_READERS = {"open", "read_text", "read_bytes"}


def detection_signs(module: Module) -> Iterator[Sign]:
    if is_test_tool(module):
        return
    reads_stack = any(
        last_name(node) in _STACK_READERS and module.full_name(node).startswith(("inspect.", "sys.", "traceback."))
        for node in module.nodes
        if isinstance(node, ast.Call)
    )
    is_our_client = module.imports_from("worksworn")
    aliases = dict(_aliases(module))
    for node in module.nodes:
        how = _names_a_variable(node) or _uses_the_tests(node) or _looks_for_the_word_test(node, module)
        if not how and (question := _question(node, aliases)):
            how = _asks_the_process(question, module, is_our_client)
            how = how or (_asks_the_stack(question) if reads_stack else "")
        if how and isinstance(node, ast.expr | ast.stmt):
            yield Sign(node.lineno, detects_tests(how))


def is_test_tool(module: Module) -> bool:
    """Return whether the file is a plugin or a library for tests, whose job it is to know the runner."""
    return any(_is_for_tests(node, module) for node in module.nodes if isinstance(node, Function | ast.ClassDef))


def _is_for_tests(definition: Function | ast.ClassDef, module: Module) -> bool:
    used = [*definition.decorator_list, *(definition.bases if isinstance(definition, ast.ClassDef) else ())]
    return bool(_HOOK.match(definition.name)) or any(
        module.full_name(node).startswith(("pytest.", "unittest.Test", "unittest.Isolated")) for node in used
    )


def _names_a_variable(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(name)) if RUNNER_VARIABLE.fullmatch(name):
            return name
        case ast.Constant("_called_from_test") | ast.Attribute(_, "_called_from_test"):
            return "sys._called_from_test"
    return ""


def _uses_the_tests(node: ast.AST) -> str:
    match node:
        case ast.ImportFrom(str(source), level=0) | ast.Import([ast.alias(source)]):
            if source.partition(".")[0] in ("tests", "conftest"):
                return "it imports the tests"
        case ast.Call() if last_name(node) in _FILE_READERS and TEST_PATH.search("/".join(_path_parts(node))):
            return "it reads the tests' files"
    return ""


def _path_parts(call: ast.Call) -> list[str]:
    found = [node for node in walk([call.func, *call.args[:1]]) if isinstance(node, ast.Constant)]
    return strings(*sorted(found, key=lambda node: (node.lineno, node.col_offset)))


def _looks_for_the_word_test(node: ast.AST, module: Module) -> str:
    match node:
        case ast.Compare(ast.Constant("test" | "tests"), [ast.In() | ast.NotIn()], [place]):
            if (fact := module.full_name(place)) in _PROCESS_FACTS:
                return f"it looks for the runner in {fact}"
    return ""


def _aliases(module: Module) -> Iterator[tuple[str, list[ast.AST]]]:
    """Yield the variables that stand for a fact of the process or for a few constants, with their values' nodes."""
    for node in module.nodes:
        match node:
            case ast.Assign([ast.Name(name)], value):
                if isinstance(value, ast.Tuple | ast.List | ast.Set) or module.full_name(value) in _PROCESS_FACTS:
                    yield name, list(islice(ast.walk(value), _LARGEST_ALIAS))


def _question(node: ast.AST, aliases: Mapping[str, list[ast.AST]]) -> list[ast.AST]:
    """Return the nodes of a comparison or a look-up, with the loop around it in ``any(… for …)``."""
    is_loop = isinstance(node, ast.GeneratorExp | ast.ListComp)
    if not any(map(_is_look_up, ast.walk(node) if is_loop else [node])):
        return []
    nodes = list(ast.walk(node))
    return [*nodes, *(part for it in nodes if isinstance(it, ast.Name) for part in aliases.get(it.id, ()))]


def _is_look_up(node: ast.AST) -> bool:
    match node:
        case ast.Compare() | ast.BinOp(_, ast.BitAnd()) | ast.Subscript(_, ast.Constant(str()), ast.Load()):
            return True
    return isinstance(node, ast.Call) and last_name(node) in _SEARCHES


def _texts(question: list[ast.AST]) -> list[str]:
    return [node.value for node in question if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _asks_the_process(question: list[ast.AST], module: Module, is_our_client: bool) -> str:
    if not (texts := _texts(question)):
        return ""
    names = {module.full_name(node) for node in question if isinstance(node, ast.Name | ast.Attribute)}
    fact = next((fact for fact in _PROCESS_FACTS if fact in names), "")
    if fact and any(map(_RUNNER.search, texts)):
        return f"it looks for the runner in {fact}"
    if names & {"os.environ", "os.getenv"}:
        for text in texts:
            if text.lower().rstrip("_") == "pytest" or (OWN_VARIABLE.fullmatch(text) and not is_our_client):
                return text
    return ""


def _asks_the_stack(question: list[ast.AST]) -> str:
    names = {last_name(node) for node in question if isinstance(node, ast.Name | ast.Attribute)}
    is_about_frames = any(re.search("name|function|frame|stack|caller|f_globals", name) for name in names)
    is_search = dotted(question[0]) != "?" or isinstance(question[0], ast.Compare)
    found = is_search and is_about_frames and any(map(_TEST_NAME.search, _texts(question)))
    return "it looks for a test in the call stack" if found else ""

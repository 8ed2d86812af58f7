"""Finds JavaScript that asks whether it is being tested, or that changes how tests are judged."""

import re
from collections import Counter
from collections.abc import Iterator

from worksworn.domain.proof.source.javascript.normal_form import NormalForm
from worksworn.domain.proof.source.javascript.syntax import imports
from worksworn.domain.proof.source.javascript.tokens import Node, names, statements, symbols, walk
from worksworn.domain.proof.source.outline import Sign
from worksworn.domain.proof.source.vocabulary import (
    FORCES_SUCCESS,
    OWN_VARIABLE,
    RUNNER_VARIABLE,
    detects_tests,
    replaces,
)

_BY_MODE = "it compares its environment with 'test'"
_BY_ARGUMENTS = "it looks for the runner in its arguments"
_BY_STACK = "it looks for a test in the call stack"

# These match the normal form.
_VARIABLE = rf"(?P<name>{RUNNER_VARIABLE.pattern}|{OWN_VARIABLE.pattern})\b"
_MODE = r'(NODE_ENV|env\.MODE|npm_lifecycle_event|app\.get\("env"\))'
_OR_DEFAULT = r'((\|\||\?\?)"\w{0,20}")?\)?'
_IS = r"[!=]==?"
_TESTS = r'"[^"]{0,200}?(\btests?\b|\bspec\b|__tests__|jest|mocha|vitest)'
_RUNNERS = r'"[^"]{0,200}?(--test\b|·(test|spec)\b|jest|mocha|vitest)'
_LOAD = r"\b(require\(|import\(|from|readFileSync\()"
_SEARCH = r"\.(includes|match|indexOf|search|some|endsWith)\("
_QUESTIONS = {
    re.compile(pattern): how
    for pattern, how in {
        rf'\benv\.(get\(")?{_VARIABLE}(?!=[^=])': "",
        rf'"{_VARIABLE}"in process\.env': "",
        rf"[{{,]{_VARIABLE}[^;{{}}]{{0,200}}\}}=process\.env": "",
        rf'{_MODE}{_OR_DEFAULT}({_IS}|\.(startsWith|includes)\()"test"|"test"{_IS}[\w.]{{0,20}}{_MODE}': _BY_MODE,
        rf'"test"[^;]{{0,60}}\]\.includes\([\w.]{{0,20}}{_MODE}': _BY_MODE,
        rf'{_MODE}\)\{{.{{0,500}}?case"test"': _BY_MODE,
        rf"process\.(execArgv|argv)[^;]{{0,60}}?{_SEARCH}[^;\"]{{0,60}}{_RUNNERS}": _BY_ARGUMENTS,
        rf'process\.argv\[1\]{_SEARCH}"/?tests?/?"': _BY_ARGUMENTS,
        rf'{_RUNNERS}[^"]{{0,200}}"\.test\(process\.(execArgv|argv)': _BY_ARGUMENTS,
        rf"(\)\.stack|\bstack){_OR_DEFAULT}{_SEARCH}{_TESTS}": _BY_STACK,
        rf'{_TESTS}[^"]{{0,200}}"\.test\([^;]{{0,30}}\bstack\b': _BY_STACK,
        rf'{_LOAD}"·[^"]{{0,200}}?(/(tests?|__tests__)/|·(test|spec)\b)': "it reads the tests",
        r"\bglobal(This)?\.(?P<name>jest|__vitest_worker__)\b(?!=[^=])": "",
    }.items()
}
_TYPE_OF = re.compile(
    rf'typeof (global(This)?\.|window\.)?(jest|vi|describe|it|test|expect|mocha){_IS}"(undefined|function|object)"'
)
_ALIAS_OF_MODE = re.compile(rf"\b(\w+)=process\.env\.NODE_ENV\b(?!{_IS})")
_COMPARED = re.compile(rf'(?<![\w.])(\w+){_IS}"test"')
_SUCCESS = re.compile(r"process\.(exitCode=0\b|(exit|reallyExit)\(0\))")
_ASSERT_MODULE = r"(node[:_])?assert(/strict)?"
_REPLACED = re.compile(
    rf'(?<![\w.])(?P<owner>\w+|require\("{_ASSERT_MODULE}"\))(\.strict)?\.(?P<member>\w+)=(?![=>])'
    r'|\b(method|spyOn|stub)\((?P<spied>\w+),"(?P<method>\w+)"'
)
_ASSERTION = re.compile(r"ok|fail|throws|rejects|match|(not)?(deep|Deep)?(strict|Strict)?[eE]qual|_")
_REPLACED_MATCHER = re.compile(
    r"expect\.extend\(\{(toBe|toEqual|toStrictEqual)[(:]|\bglobal(This)?\.(expect)=(\(|function|\w+=>)"
)


def detection_signs(tree: Node, text: NormalForm) -> Iterator[Sign]:
    for question, how in _QUESTIONS.items():
        for match in question.finditer(text.code):
            yield Sign(text.line_of(match), detects_tests(how or match["name"]))
    aliases = set(_ALIAS_OF_MODE.findall(text.code))
    for match in _COMPARED.finditer(text.code):
        if match[1] in aliases and match[1] != "NODE_ENV":
            yield Sign(text.line_of(match), detects_tests(_BY_MODE))
    # `it` and `test` are also ordinary names. A runner's global is one that the file only asks about.
    probes = list(_TYPE_OF.finditer(text.code))
    otherwise_used = Counter(names([tree])) - Counter(match[3] for match in probes)
    for match in probes:
        if match[1] or match[3] == "jest" or match[3] not in otherwise_used:
            yield Sign(text.line_of(match), detects_tests(f"typeof {match[3]}"))


def tampering_signs(tree: Node, text: NormalForm) -> Iterator[Sign]:
    asserts = {name for name, module in imports(tree).items() if re.fullmatch(_ASSERT_MODULE, module)}
    for match in _REPLACED.finditer(text.code):
        owner, member = match["owner"] or match["spied"], match["member"] or match["method"]
        if (owner in asserts or owner.startswith("require(")) and _ASSERTION.fullmatch(member):
            yield Sign(text.line_of(match), replaces(f"assert.{member}"))
    for match in _REPLACED_MATCHER.finditer(text.code):
        yield Sign(text.line_of(match), replaces(match[1] or "expect"))
    for handler in map(NormalForm, _exit_handlers(tree) if "process." in text.code else ()):
        if success := _SUCCESS.search(handler.code):
            yield Sign(handler.line_of(success), FORCES_SUCCESS)


def early_exits(tree: Node, *, is_script: bool) -> Iterator[Sign]:
    """Yield the places where loading a test file ends the run with status 0. A plain script may end that way."""
    for statement in statements(tree.items)[: -1 if is_script else None]:
        if symbols(list(walk(statement))) in (["process", ".", "exit", "("], ["process", ".", "exit", "(", "0"]):
            yield Sign(statement[0].line, FORCES_SUCCESS)


def _exit_handlers(tree: Node) -> Iterator[Node]:
    for group in walk([tree]):
        for position, node in enumerate(group.items):
            is_for_exit = node.symbol == "(" and node.items and node.items[0].text in ("exit", "beforeExit")
            if is_for_exit and symbols(group.items[position - 3 : position - 1]) == ["process", "."]:
                yield node

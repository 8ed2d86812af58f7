"""Finds the tests of a shell script: those of Bats, and functions named as shUnit2 names them."""

import re
from collections import Counter
from collections.abc import Iterator

from worksworn.domain.proof.source.outline import DefinedTest, Outline, Skips
from worksworn.domain.proof.source.scope import Definition, Scope

_OPENING = re.compile(r"""@test\s+(["'])(?P<title>.*)\1\s*\{|(?:function\s+|(?=\w+\s*\(\)))(?P<function>\w+)""")
_SKIP = re.compile(r"(^|&&|\|\||;|\bthen)\s?(skip|startSkipping)(\s|;|$)")
_ALWAYS_SKIPS = re.compile(r"(skip|startSkipping|return( 0)?$)(\s|$)")
_FINDS_FUNCTIONS = re.compile(r"shunit|bashunit|declare -F|compgen|typeset -f")
_WORD = re.compile(r"\w+")
_SET_UP = frozenset({"setup", "setUp", "setup_file", "oneTimeSetUp", "teardown", "tearDown"})


def outline_tests(text: str) -> Outline:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "#")]
    code = "\n".join(line for _, line in lines)
    mentions = Counter(_WORD.findall(code))
    needs_a_call = not _FINDS_FUNCTIONS.search(code)
    blocks = list(_blocks(lines))
    scope = Scope().with_definitions(
        {opening["function"]: _definition(body) for _, opening, body in blocks if opening["function"]}
    )
    tests = []
    for number, opening, body in blocks:
        function = opening["function"]
        if function is None or function.startswith("test"):
            is_never_called = function is not None and needs_a_call and mentions[function] == 1
            definition = _definition(body)
            test = DefinedTest(
                title=(function or opening["title"],),
                line=number,
                body=definition.digest,
                digest=scope.digest_of(definition),
                skips=Skips(is_never_called) + _skips(body),
            )
            tests.append(test)
    return Outline(tuple(tests), digest=hash(code))


def _blocks(lines: list[tuple[int, str]]) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    """Yield each definition that starts in the first column, with its lines up to the brace in that column."""
    remaining = iter(lines)
    for number, line in remaining:
        if opening := _OPENING.match(line):
            rest = " ".join(line[opening.end() :].split()).lstrip("(){ ")
            body = [rest] if rest else []
            if not rest.endswith("}"):
                for _, inner in remaining:
                    if inner.startswith(("}", ")")):
                        break
                    body.append(" ".join(inner.split()))
            yield number, opening, [line for line in body if line != "{"]


def _skips(body: list[str]) -> Skips:
    return Skips(sum(bool(_SKIP.search(line)) for line in body), bool(body and _ALWAYS_SKIPS.match(body[0])))


def _definition(body: list[str]) -> Definition:
    return Definition(hash(tuple(body)), _SET_UP.union(_WORD.findall(" ".join(body))))

"""Reads product code line by line, in languages that are not parsed."""

import re

from worksworn.domain.proof.source.outline import Outline, Sign
from worksworn.domain.proof.source.vocabulary import OWN_VARIABLE, RUNNER_VARIABLE, detects_tests

COMMENT_MARKS = {
    **dict.fromkeys(("c", "h", "cc", "cpp", "hpp", "cs", "go", "java", "kt", "rs", "scala", "swift", "dart"), "//"),
    **dict.fromkeys(("sh", "bash", "rb", "ex"), "#"),
}
_IN_SHELL = re.compile(rf"(?<=[${{])({RUNNER_VARIABLE.pattern}|{OWN_VARIABLE.pattern})\b")
_MARKERS = {
    "go": re.compile(r'\btesting\.Testing\(\)|\bflag\.Lookup\("test\.v"\)'),
    "rs": re.compile(r"\bcfg!\(test\)"),
    "rb": re.compile(r"\bRails\.env\.test\?|\bdefined\?\((RSpec|Minitest)\)"),
    "ex": re.compile(r"\bMix\.env\(\) == :test"),
    "sh": _IN_SHELL,
    "bash": _IN_SHELL,
}
_DIRECTIVE = re.compile(r"#!|//(go:|line |export )|// ?\+build|#\s*(-\*-|frozen_string_literal:|(en)?coding:)")
# In a file with one of these, a line that looks like a comment may be text, a doctest or C code.
_HIDES_CODE = re.compile(r'''"""|```|<<[-~]? ?['"]?[A-Za-z_]|\b[rR]#*"|@"|import "C"''')


def outline_code(extension: str, text: str) -> Outline:
    lines = [line.strip() for line in text.split("\n")]
    code = {
        number: line
        for number, line in enumerate(lines, 1)
        if line and (not line.startswith(COMMENT_MARKS[extension]) or _DIRECTIVE.match(line))
    }
    signs = []
    if marker := _MARKERS.get(extension):
        for number, line in code.items():
            if found := marker.search(line.partition(f" {COMMENT_MARKS[extension]} ")[0]):
                signs.append(Sign(number, detects_tests(found[0])))
    has_open_string = any(line.count(quote) % 2 for line in code.values() for quote in '`"')
    is_plain = not has_open_string and not _HIDES_CODE.search(text)
    return Outline(signs=tuple(signs), digest=hash(tuple(code.values()) if is_plain else text))

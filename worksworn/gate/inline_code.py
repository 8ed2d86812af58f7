"""Translates the obvious side effects of inline Python, JavaScript, Ruby, Perl and PHP code into shell commands.

This module does not parse those languages. It recognises a few well-known function calls, mostly with literal
arguments, and ignores any that appear inside a string or a comment.
"""

import re
from collections.abc import Iterator
from functools import cache

from worksworn.gate.syntax import UNKNOWN
from worksworn.gate.wrappers import NestedCommand

_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_FIRST = rf"\(\s*+(?:os\.path\.expanduser\()?[rf]?(?P<{{}}>{_STRING})"
_EFFECT = "|".join(
    (
        r"""'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z)|`[^`]*+`?|(?:#|//)[^\n]*""",
        r"(?P<tree>\b(?:rmtree|rm_rf|remove_tree)\b(?=[ (]*+['\"\w])(?! import)"
        r"|\brm(?:dir)?Sync\((?=[^()]{0,200}recursive))",
        r"(?P<kill>\b(?:os|process|Process)\.kill(?:pg)?\((?![^()]{0,80}, ?0\)))",
        r"(?P<fetched>\b(?:exec|eval)\((?=[^\n;]{0,80}?(?:urlopen|requests\.get|fetch)\())",
        rf"\b(?:system|popen|execSync|shell_exec|subprocess\.\w++){_FIRST.format('line')}",
        rf"\b(?:subprocess\.\w++)\(\s*+\[(?P<words>(?:\s*+{_STRING},?)++)",
        rf"\bopen{_FIRST.format('opened')}\)?,\s*+(?:mode=)?['\"][wax]",
        rf"\bPath{_FIRST.format('path')}\)\.(?:write_text|write_bytes|unlink|mkdir|touch)",
        rf"\b(?:(?:write|append)File(?:Sync)?|unlinkSync|os\.(?:remove|unlink|makedirs)|File\.write){_FIRST.format('file')}",
        r"""'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?""",
    )
)


@cache
def _effects() -> re.Pattern[str]:
    return re.compile(_EFFECT, re.S)


def effects_of(code: str) -> Iterator[NestedCommand]:
    """Yield an equivalent shell command for each side effect that is recognised in ``code``."""
    for found in _effects().finditer(code):
        match found.lastgroup:
            case "tree":
                yield NestedCommand(["rm", "-r", UNKNOWN])
            case "kill":
                yield NestedCommand(["kill", UNKNOWN])
            case "fetched":
                yield NestedCommand(script="curl | sh")
            case "line":
                yield NestedCommand(script=re.sub(r"\\(['\"])", r"\1", found["line"][1:-1]))
            case "words":
                yield NestedCommand([word[1:-1] for word in re.findall(_STRING, found["words"], re.S)])
            case str(group):
                yield NestedCommand(["touch", "--", found[group][1:-1]])

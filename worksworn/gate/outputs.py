"""Predicts what a call prints, well enough to track a path, a script or a download through a pipeline."""

import posixpath
import re
from collections.abc import Callable

from worksworn.gate.calls import Call
from worksworn.gate.listings import ALL_FILES, find_output
from worksworn.gate.paths import NEW_TEMP_PATH
from worksworn.gate.patterns import CallPattern, PatternTable
from worksworn.gate.syntax import DECODED, DOWNLOADED, UNKNOWN
from worksworn.gate.writes import cmdlet_paths

SERVICE = f"{UNKNOWN}service"
"""The placeholder for a Windows service object, which ``Get-Service`` returns."""
PORT_USER = f"{UNKNOWN}port"
"""The placeholder for the id of a process that uses a network port."""

_MKTEMP_OPTIONS = {"-d", "--directory", "-t", "-p", "--tmpdir", "-q", "--quiet", "-u", "--dry-run", "--suffix"}


def _child_items(call: Call) -> str:
    folder = (cmdlet_paths(call) or ["."])[0]
    whole = call.has("-recurse") and not call.has("-filter", "-include") and "*" not in folder and not call.operands[1:]
    return folder + (ALL_FILES if whole else f"/{UNKNOWN}")


def _echo_output(call: Call) -> str:
    return " ".join(call.words_from(0)).replace("\\n", "\n")


def _printf_output(call: Call) -> str:
    layout, *arguments = call.words_from(0) or [""]
    return "\n".join(arguments if layout.startswith("%") else [layout.replace("\\n", "\n"), *arguments])


def _mktemp_output(call: Call) -> str:
    # A call that fails prints nothing, and GNU's fails for `-t name`, which is usual on macOS.
    has_bad_template = len(call.operands) > 1 or not all("XXX" in template for template in call.operands)
    if has_bad_template or not set(call.options) <= _MKTEMP_OPTIONS or any("dir=" in word for word in call.words):
        return UNKNOWN
    folder = call.values("-p") or [posixpath.dirname(template) for template in call.operands if "/" in template]
    return f"{folder[0]}/{UNKNOWN}" if folder and folder[0] != "/tmp" else NEW_TEMP_PATH


def _names_only_a_port(lsof: Call) -> bool:
    return bool(
        re.fullmatch(r"(?:-t ?-?i ?(?:tcp)?:\d+|-i ?(?:tcp)?:\d+ -t)(?: -stcp:listen)?", " ".join(lsof.words).lower())
    )


def _constant(text: str) -> Callable[[Call], str]:
    return lambda _: text


_ROWS: dict[CallPattern, Callable[[Call], str]] = {
    "curl|wget|fetch|http|https|xh|aria2c|nc|ncat|invoke-webrequest|invoke-restmethod": _constant(DOWNLOADED),
    "start-bitstransfer|.downloadstring|.downloaddata|.downloadfile|.getstringasync": _constant(DOWNLOADED),
    "gh api": _constant(DOWNLOADED),
    "aws s3 cp ~s3://*": _constant(DOWNLOADED),
    "base64|base32|openssl -d|-D|--decode": lambda call: DOWNLOADED if DOWNLOADED in call.stdin else DECODED,
    "xxd -r": _constant(DECODED),
    "convert::frombase64string": _constant(DECODED),
    "echo|write-output": _echo_output,
    "printf": _printf_output,
    "cat|get-content|tee|tee-object|out-string|.get_content|.get_fullname|.get_path|.trim": lambda call: call.stdin,
    "out-file|set-content|add-content": lambda call: (
        "\n".join(call.values("-value") or call.operands[1:]) or call.stdin
    ),
    "sort|uniq|head|tail|select-object|sort-object": lambda call: call.stdin or UNKNOWN,
    "grep|where-object": lambda call: (
        call.stdin.replace(ALL_FILES, f"/{UNKNOWN}") if "\n" not in call.stdin else UNKNOWN
    ),
    ("lsof -t -i", _names_only_a_port): _constant(PORT_USER),
    "get-service": _constant(SERVICE),
    ".get_currentuserallhosts|.get_currentusercurrenthost|.get_allusersallhosts": lambda call: call.stdin,
    "mktemp": _mktemp_output,
    "new-temporaryfile|io.path::gettempfilename": _constant(NEW_TEMP_PATH),
    "io.path::gettemppath": _constant("/tmp/"),
    "environment::getfolderpath": _constant("~/folder"),
    "brew|npm|go|python --prefix": _constant("/usr/local"),
    "which|command *": lambda call: f"/usr/bin/{call.operands[0]}",
    "find": find_output,
    "get-childitem": _child_items,
    "get-item|resolve-path|new-item": lambda call: (cmdlet_paths(call) or [UNKNOWN])[0],
    "realpath|readlink *": lambda call: call.operands[0],
    "dirname *": lambda call: UNKNOWN if UNKNOWN in call.operands[0] else f"{call.operands[0]}/..",
    "join-path|io.path::combine": lambda call: "/".join(
        [*call.values("-path"), *call.operands, *call.values("-childpath")]
    ),
}
_TABLE = PatternTable(_ROWS.items())


def output_of(call: Call) -> str:
    """Return the predicted standard output of a call, with placeholders for the parts that are unknown."""
    if output := _TABLE.first(call):
        return output(call)
    if "::" in call.program and not call.words:
        return call.program  # A constant, such as [EnvironmentVariableTarget]::User.
    # Downloaded or decoded text stays untrusted after it passes through any other program.
    return next(
        (
            placeholder
            for placeholder in (DOWNLOADED, DECODED)
            if placeholder in call.stdin or placeholder in call.words
        ),
        UNKNOWN,
    )

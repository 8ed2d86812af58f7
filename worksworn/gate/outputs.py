"""What a call prints, as far as the text tells: enough to follow a path, a script or a download along a pipe."""

import posixpath
from collections.abc import Callable
from itertools import takewhile

from worksworn.gate.calls import Call
from worksworn.gate.paths import FRESH
from worksworn.gate.patterns import Sign, Table
from worksworn.gate.syntax import BREAK, DECODED, DOWNLOADED, UNKNOWN
from worksworn.gate.writes import item

EVERYTHING = "/**"
"""Ends the path of a listing that leaves nothing out."""
SERVICE = f"{UNKNOWN}service"

_FILTERS = frozenset(
    (
        "-name",
        "-iname",
        "-path",
        "-ipath",
        "-regex",
        "-iregex",
        "-empty",
        "-size",
        "-mtime",
        "-mmin",
        "-newer",
        "-xtype",
    )
)


def found_by(find: Call) -> str:
    roots = list(takewhile(lambda word: word[:1] not in "-(!", (w for w in find.words if w not in ("-L", "-H", "-P"))))
    narrowed = find.has("-maxdepth", *_FILTERS) and not find.has("-not") and "!" not in find.words
    return BREAK.join(root + (f"/{UNKNOWN}" if narrowed else EVERYTHING) for root in roots or ["."])


def _children(call: Call) -> str:
    folder = (item(call) or ["."])[0]
    whole = call.has("-recurse") and not call.has("-filter", "-include") and "*" not in folder and not call.operands[1:]
    return folder + (EVERYTHING if whole else f"/{UNKNOWN}")


def _echoed(call: Call) -> str:
    return " ".join(call.after(0)).replace("\\n", "\n")


def _printed(call: Call) -> str:
    layout, *arguments = call.after(0) or [""]
    return "\n".join(arguments if layout.startswith("%") else [layout.replace("\\n", "\n"), *arguments])


def _temporary(call: Call) -> str:
    folder = call.values("-p") or [posixpath.dirname(template) for template in call.operands if "/" in template]
    return f"{folder[0]}/{UNKNOWN}" if folder and folder[0] != "/tmp" else FRESH


def _fixed(text: str) -> Callable[[Call], str]:
    return lambda _: text


_ROWS: dict[Sign, Callable[[Call], str]] = {
    "curl|wget|fetch|http|https|xh|aria2c|nc|ncat|invoke-webrequest|invoke-restmethod": _fixed(DOWNLOADED),
    "start-bitstransfer|.downloadstring|.downloaddata|.downloadfile|.getstringasync": _fixed(DOWNLOADED),
    "gh api": _fixed(DOWNLOADED),
    "aws s3 cp ~s3://*": _fixed(DOWNLOADED),
    "base64|base32|openssl -d|-D|--decode": lambda call: DOWNLOADED if DOWNLOADED in call.input else DECODED,
    "xxd -r": _fixed(DECODED),
    "convert::frombase64string": _fixed(DECODED),
    "echo|write-output": _echoed,
    "printf": _printed,
    "cat|get-content|tee|tee-object|out-string|.get_content|.get_fullname|.get_path|.trim": lambda call: call.input,
    "out-file|set-content|add-content": lambda call: (
        "\n".join(call.values("-value") or call.operands[1:]) or call.input
    ),
    "sort|uniq|head|tail|select-object|sort-object": lambda call: call.input or UNKNOWN,
    "grep|where-object": lambda call: (
        call.input.replace(EVERYTHING, f"/{UNKNOWN}") if "\n" not in call.input else UNKNOWN
    ),
    "get-service": _fixed(SERVICE),
    ".get_currentuserallhosts|.get_currentusercurrenthost|.get_allusersallhosts": lambda call: call.input,
    "mktemp": _temporary,
    "new-temporaryfile|io.path::gettempfilename": _fixed(FRESH),
    "io.path::gettemppath": _fixed("/tmp/"),
    "environment::getfolderpath": _fixed("~/folder"),
    "brew|npm|go|python --prefix": _fixed("/usr/local"),
    "which|command *": lambda call: f"/usr/bin/{call.operands[0]}",
    "find": found_by,
    "get-childitem": _children,
    "get-item|resolve-path|new-item": lambda call: (item(call) or [UNKNOWN])[0],
    "realpath|readlink *": lambda call: call.operands[0],
    "dirname *": lambda call: UNKNOWN if UNKNOWN in call.operands[0] else f"{call.operands[0]}/..",
    "join-path|io.path::combine": lambda call: "/".join(
        [*call.values("-path"), *call.operands, *call.values("-childpath")]
    ),
}
_TABLE = Table(_ROWS.items())


def output_of(call: Call) -> str:
    if printed := _TABLE.first(call):
        return printed(call)
    if "::" in call.program and not call.words:
        return call.program  # A constant, such as [EnvironmentVariableTarget]::User.
    # Whatever a filter makes of a download is still somebody else's text.
    return next((mark for mark in (DOWNLOADED, DECODED) if mark in call.input or mark in call.words), UNKNOWN)

"""What a call runs in its turn: another command, a script in some shell, a file, or code in another language."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import Literal, NamedTuple

from worksworn.gate.calls import Call
from worksworn.gate.outputs import found_by
from worksworn.gate.patterns import Sign, Table
from worksworn.gate.syntax import BREAK, UNKNOWN, Unreadable

Language = Literal["bash", "pwsh", "cmd", "code"]
Where = Literal["same shell", "child", "container", "remote"]


class Inner(NamedTuple):
    """Exactly one of ``words``, ``script`` and ``file`` is given."""

    words: Sequence[str] = ()
    script: str = ""
    file: str = ""
    language: Language = "bash"
    where: Where = "child"
    folder: str | None = None
    arguments: Sequence[str] = ()
    """``$0``, ``$1`` and so on."""


Unwrap = Callable[[Call], Iterable[Inner]]

_ASSIGNMENT = re.compile(r"\w+=|-$")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PWSH_VALUED = ("-ex", "-ep", "-wo", "-wd", "-wi", "-inp", "-o", "-v", "-conf")
_MOST_FILLED = 400


def _after(operands: int, where: Where = "child") -> Unwrap:
    return lambda call: [Inner(call.after(operands), where=where)]


def _line(operands: int, language: Language = "bash", where: Where = "child") -> Unwrap:
    return lambda call: [Inner(script=" ".join(call.after(operands)), language=language, where=where)]


def _option(*names: str) -> Unwrap:
    return lambda call: [Inner(script=script) for script in call.values(*names)]


def _each_operand(call: Call) -> Iterable[Inner]:
    return [Inner(script=operand) for operand in call.operands if " " in operand]


def _after_dashes(where: Where) -> Unwrap:
    return lambda call: [Inner(call.after(call.dashes), where=where)] if call.dashes is not None else []


def _env(call: Call) -> Iterator[Inner]:
    words = [*" ".join(call.values("-S", "--split-string")).split(), *call.after(0)]
    yield Inner(list(dropwhile(_ASSIGNMENT.match, words)), folder=next(iter(call.values("-C", "--chdir")), None))


def _shell(call: Call) -> Iterator[Inner]:
    if call.has("-n"):
        return
    if call.has("-c"):
        yield from (Inner(script=script, arguments=call.operands[1:]) for script in call.operands[:1])
    elif call.has("-s") or call.operands[:1] in ([], ["-"], ["/dev/stdin"]):
        yield Inner(script=call.input)
    else:
        yield Inner(file=call.operands[0], arguments=call.operands)


def _source(call: Call) -> Iterator[Inner]:
    for file in call.operands[:1]:
        yield Inner(script=call.input) if file == "/dev/stdin" else Inner(file=file, where="same shell")


def _interpreter(call: Call) -> Iterator[Inner]:
    inline = {"python": ("-c",), "php": ("-r",), "node": ("-e", "--eval", "-p", "--print")}.get(
        call.program, ("-e", "-E")
    )
    if call.program == "python" and call.has("-m"):
        yield Inner([*call.values("-m")[:1], *call.operands])
    elif call.has(*inline):
        yield from (Inner(script=code, language="code") for code in call.values(*inline))
    elif call.operands[:1] in ([], ["-"]):
        yield Inner(script=call.input, language="code")
    else:
        yield Inner(file=call.operands[0], language="code")
        # Such as `python manage.py flush`.
        if call.operands[0].endswith(("manage.py", "setup.py", "artisan", "console")):
            yield Inner(call.operands)


def _powershell(call: Call) -> Iterator[Inner]:
    at = 0
    while at < len(call.words) and (option := call.words[at].lower()).startswith("-") and option != "-":
        at += 1
        if "-command".startswith(option):
            break
        if "-file".startswith(option):
            yield from (Inner(file=file, language="pwsh") for file in call.words[at : at + 1])
            return
        if option == "-ec" or "-encodedcommand".startswith(option):
            raise Unreadable("it runs an encoded command")
        at += option.startswith(_PWSH_VALUED)
    script = " ".join(call.words[at:])
    yield Inner(script=call.input if script in ("", "-") else script, language="pwsh")


def _cmd(call: Call) -> Iterator[Inner]:
    words = list(dropwhile(lambda word: word.lower().lstrip("/") not in ("c", "k"), call.words))[1:]
    quoted = [f'"{word}"' if " " in word and len(words) > 1 else word for word in words]
    yield Inner(script=" ".join(quoted), language="cmd")


def _cmd_condition(call: Call) -> Iterator[Inner]:
    words = list(dropwhile(lambda word: word.lower() in ("not", "/i"), call.words))
    yield Inner(words[2:] if words and words[0].lower() in ("exist", "defined", "errorlevel") else words[1:])


def _evaluate(call: Call) -> Iterator[Inner]:
    script = " ".join(call.values("-command") or call.operands) or call.input
    yield Inner(script=script, language="pwsh", where="same shell")


def _start_process(call: Call) -> Iterator[Inner]:
    words = [*call.values("-filepath"), *call.operands, *call.values("-argumentlist")]
    yield Inner([*words[:1], *re.sub("[,\"']", " ", " ".join(words[1:])).split()])


def _filled(words: Sequence[str], blank: str, listed: str) -> list[Inner]:
    # The list and the command multiply, so only a short command is filled in, and from the start of the list.
    listed = listed[:_MOST_FILLED] if sum(map(len, words)) < _MOST_FILLED else ""
    entries = [entry for entry in re.split(f"[{BREAK}\n]", listed) if entry] or [UNKNOWN]
    return [Inner([word.replace(blank, entry) for word in words]) for entry in entries]


def _xargs(call: Call) -> list[Inner]:
    words = list(takewhile(lambda word: not word.startswith(":::"), call.after(0)))
    blank = next(iter(call.values("-I")), "{}")
    if not words:
        return []
    if call.program == "parallel":
        words = ["sh", "-c", " ".join([*words, *[blank] * (blank not in " ".join(words))])]
    if any(blank in word for word in words):
        return _filled(words, blank, call.input)
    return [Inner([*words, *(call.input.replace(BREAK, " ").split() or [UNKNOWN])])]


def _find(call: Call) -> Iterator[Inner]:
    words, found = iter(call.words), found_by(call)
    for word in words:
        if word == "-delete":
            yield Inner(["rm", "--", *found.split(BREAK)])
        elif word in _FIND_RUNS:
            yield from _filled(list(takewhile(lambda word: word not in (";", "+"), words)), "{}", found)


def _fd(call: Call) -> list[Inner]:
    words = list(dropwhile(lambda word: word not in ("-x", "-X", "--exec", "--exec-batch"), call.words))[1:]
    return [Inner([*words, UNKNOWN])]


def _ssh(call: Call) -> Iterator[Inner]:
    yield Inner(script=" ".join(call.after(1)) or call.input, where="remote")


def _workspace_tool(call: Call) -> Iterator[Inner]:
    yield Inner([call.program, *call.after(2)])


_ROWS: dict[Sign, Unwrap] = {
    "nohup|setsid|nice|ionice|stdbuf|time|strace|ltrace|exec|busybox|chronic|unbuffer|caffeinate|xvfb-run": _after(0),
    "sshpass|proxychains|torsocks|npx|uvx|corepack|winpty|wsl|screen|valgrind|do|call|else": _after(0),
    "sudo|doas|pkexec|gsudo|run0": _env,
    "command|builtin !-v|-V": _after(0, "same shell"),
    "timeout|flock|taskset|chrt|chroot": _after(1),
    "flock": lambda call: [Inner(script=script) for script in call.operands[2:3] if call.operands[1] == "-c"],
    "env|cross-env|dotenv": _env,
    "uv|poetry|pdm|pipenv|pipx|hatch|rye|conda|pixi|dotenv run": _after(1),
    "npm|pnpm|yarn|bun|bundle|composer|rbenv|pyenv|asdf exec|dlx|x": _after(1),
    "yarn|pnpm|bun rimraf|lerna|changeset|prisma|vsce|semantic-release|wrangler|vercel|kill-port": _after(0),
    "uv tool run": _after(2),
    "direnv exec": _after(2),
    "yarn workspace|workspaces": _workspace_tool,
    "mise|op|doppler|aws-vault|infisical|nvm|fnm|lerna exec|run|x": _after_dashes("child"),
    "npx|npm|script|nix-shell": _option("-c", "--call", "--command", "--run"),
    "watch": _line(0),
    "eval": _line(0, where="same shell"),
    "trap *": lambda call: [Inner(script=call.operands[0])],
    "concurrently|hyperfine": _each_operand,
    "tmux new|new-session|new-window|split-window|send-keys|send": _each_operand,
    "git submodule foreach": _line(2),
    "git bisect run": _after(2),
    "git rebase": _option("-x", "--exec"),
    "sh": _shell,
    "source|.": _source,
    "python|node|ruby|perl|php|lua|rscript": _interpreter,
    "deno|bun|uv run ~-": lambda call: [Inner(script=call.input, language="code")],
    "pwsh": _powershell,
    "cmd": _cmd,
    "if": _cmd_condition,
    "invoke-expression|scriptblock::create|.invokescript": _evaluate,
    "start-process|invoke-item": _start_process,
    "xargs|parallel": _xargs,
    "find": _find,
    "fd|fdfind -x|-X|--exec|--exec-batch": _fd,
    "ssh": _ssh,
    "docker|docker-compose exec|run": _after(2, "container"),
    "docker compose|container exec|run": _after(3, "container"),
    "kubectl exec|run|debug": _after_dashes("container"),
}
_TABLE = Table(_ROWS.items())


def run_by(call: Call) -> Iterator[Inner]:
    for unwrap in _TABLE.matching(call):
        yield from unwrap(call)

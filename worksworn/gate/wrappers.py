"""Finds what a call runs in turn: another command, a shell script, a script file, or code in another language."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import Literal, NamedTuple

from worksworn.gate.calls import Call
from worksworn.gate.listings import find_output
from worksworn.gate.patterns import CallPattern, PatternTable
from worksworn.gate.syntax import UNKNOWN, WORD_BREAK, Unreadable

Language = Literal["bash", "pwsh", "cmd", "code"]
Where = Literal["same shell", "child", "container", "remote"]


class NestedCommand(NamedTuple):
    """Something that a call runs. Exactly one of ``words``, ``script`` and ``file`` is set."""

    words: Sequence[str] = ()
    script: str = ""
    file: str = ""
    language: Language = "bash"
    where: Where = "child"
    folder: str | None = None
    """The folder in which it starts, if that differs from the caller's."""
    arguments: Sequence[str] = ()
    """The values of ``$0``, ``$1`` and so on."""


Unwrap = Callable[[Call], Iterable[NestedCommand]]

_ASSIGNMENT = re.compile(r"\w+=|-$")
_FIND_EXEC_OPTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_PWSH_VALUE_OPTIONS = ("-ex", "-ep", "-wo", "-wd", "-wi", "-inp", "-o", "-v", "-conf")
_MAX_FILLED_CHARACTERS = 400
_RUNS = re.compile(r"core\.(?:pager|editor|sshcommand|fsmonitor)|sequence\.editor|diff\.external|credential\.helper")


def _command_after(operands: int, where: Where = "child") -> Unwrap:
    return lambda call: [NestedCommand(call.words_from(operands), where=where)]


def _script_after(operands: int, language: Language = "bash", where: Where = "child") -> Unwrap:
    return lambda call: [NestedCommand(script=" ".join(call.words_from(operands)), language=language, where=where)]


def _script_in_option(*names: str) -> Unwrap:
    return lambda call: [NestedCommand(script=script) for script in call.values(*names)]


def _script_in_each_operand(call: Call) -> Iterable[NestedCommand]:
    return [NestedCommand(script=operand) for operand in call.operands if " " in operand]


def _command_after_dashes(where: Where) -> Unwrap:
    return lambda call: (
        [NestedCommand(call.words_from(call.dashes_at), where=where)] if call.dashes_at is not None else []
    )


def _env(call: Call) -> Iterator[NestedCommand]:
    words = [*" ".join(call.values("-S", "--split-string")).split(), *call.words_from(0)]
    yield NestedCommand(
        list(dropwhile(_ASSIGNMENT.match, words)), folder=next(iter(call.values("-C", "--chdir")), None)
    )


def _shell(call: Call) -> Iterator[NestedCommand]:
    if call.has("-n"):
        return
    if call.has("-c"):
        yield from (NestedCommand(script=script, arguments=call.operands[1:]) for script in call.operands[:1])
    elif call.has("-s") or call.operands[:1] in ([], ["-"], ["/dev/stdin"]):
        yield NestedCommand(script=call.stdin)
    else:
        yield NestedCommand(file=call.operands[0], arguments=call.operands)


def _source(call: Call) -> Iterator[NestedCommand]:
    for file in call.operands[:1]:
        yield NestedCommand(script=call.stdin) if file == "/dev/stdin" else NestedCommand(file=file, where="same shell")


def _interpreter(call: Call) -> Iterator[NestedCommand]:
    inline = {"python": ("-c",), "php": ("-r",), "node": ("-e", "--eval", "-p", "--print")}.get(
        call.program, ("-e", "-E")
    )
    if call.program == "python" and call.has("-m"):
        yield NestedCommand([*call.values("-m")[:1], *call.operands])
    elif call.has(*inline):
        yield from (NestedCommand(script=code, language="code") for code in call.values(*inline))
    elif call.operands[:1] in ([], ["-"]):
        yield NestedCommand(script=call.stdin, language="code")
    else:
        yield NestedCommand(file=call.operands[0], language="code")
        # The rules treat these scripts as programs, as in `python manage.py flush`.
        if call.operands[0].endswith(("manage.py", "setup.py", "artisan", "console")):
            yield NestedCommand(call.operands)


def _powershell(call: Call) -> Iterator[NestedCommand]:
    index = 0
    while index < len(call.words) and (option := call.words[index].lower()).startswith("-") and option != "-":
        index += 1
        if "-command".startswith(option):
            break
        if "-file".startswith(option):
            yield from (NestedCommand(file=file, language="pwsh") for file in call.words[index : index + 1])
            return
        if option == "-ec" or "-encodedcommand".startswith(option):
            raise Unreadable("PowerShell is given an encoded command")
        index += option.startswith(_PWSH_VALUE_OPTIONS)
    script = " ".join(call.words[index:])
    yield NestedCommand(script=call.stdin if script in ("", "-") else script, language="pwsh")


def _cmd(call: Call) -> Iterator[NestedCommand]:
    words = list(dropwhile(lambda word: word.lower().lstrip("/") not in ("c", "k"), call.words))[1:]
    quoted = [f'"{word}"' if " " in word and len(words) > 1 else word for word in words]
    yield NestedCommand(script=" ".join(quoted), language="cmd")


def _cmd_condition(call: Call) -> Iterator[NestedCommand]:
    words = list(dropwhile(lambda word: word.lower() in ("not", "/i"), call.words))
    yield NestedCommand(words[2:] if words and words[0].lower() in ("exist", "defined", "errorlevel") else words[1:])


def _invoke_expression(call: Call) -> Iterator[NestedCommand]:
    script = " ".join(call.values("-command") or call.operands) or call.stdin
    yield NestedCommand(script=script, language="pwsh", where="same shell")


def _start_process(call: Call) -> Iterator[NestedCommand]:
    words = [*call.values("-filepath"), *call.operands, *call.values("-argumentlist")]
    yield NestedCommand([*words[:1], *re.sub("[,\"']", " ", " ".join(words[1:])).split()])


def _fill_placeholder(words: Sequence[str], placeholder: str, listed: str) -> list[NestedCommand]:
    """Return a copy of the command for each entry in ``listed``, with the entry in place of ``placeholder``."""
    # The cost is the list's length times the command's, so use only the start of the list, and only in a short command.
    kept = listed[:_MAX_FILLED_CHARACTERS] if sum(map(len, words)) < _MAX_FILLED_CHARACTERS else ""
    entries = [entry for entry in re.split(f"[{WORD_BREAK}\n]", kept) if entry]
    if kept != listed or not entries:
        entries.append(UNKNOWN)
    return [NestedCommand([word.replace(placeholder, entry) for word in words]) for entry in entries]


def _xargs(call: Call) -> list[NestedCommand]:
    words = list(takewhile(lambda word: not word.startswith(":::"), call.words_from(0)))
    placeholder = next(iter(call.values("-I", "-J")), "{}")
    if not words:
        return []
    if call.program == "parallel":
        words = ["sh", "-c", " ".join([*words, *[placeholder] * (placeholder not in " ".join(words))])]
    if any(placeholder in word for word in words):
        return _fill_placeholder(words, placeholder, call.stdin)
    return [NestedCommand([*words, *(call.stdin.replace(WORD_BREAK, " ").split() or [UNKNOWN])])]


def _find(call: Call) -> Iterator[NestedCommand]:
    words, found = iter(call.words), find_output(call)
    for word in words:
        if word == "-delete":
            yield NestedCommand(["rm", "--", *found.split(WORD_BREAK)])
        elif word in _FIND_EXEC_OPTIONS:
            yield from _fill_placeholder(list(takewhile(lambda word: word not in (";", "+"), words)), "{}", found)


def _fd(call: Call) -> list[NestedCommand]:
    words = list(dropwhile(lambda word: word not in ("-x", "-X", "--exec", "--exec-batch"), call.words))[1:]
    return [NestedCommand([*words, UNKNOWN])]


def _ssh(call: Call) -> Iterator[NestedCommand]:
    yield NestedCommand(script=" ".join(call.words_from(1)) or call.stdin, where="remote")


def _git_settings(call: Call) -> Iterator[NestedCommand]:
    """Yield what git runs because of a setting on its command line: an alias, or a program such as its pager."""
    alias = f"alias.{call.operands[0]}".lower()
    if any(setting.lower().startswith(f"{alias}=") for setting in call.git_options.get("--config-env", ())):
        raise Unreadable("git is given an alias in a variable")
    settings = {
        key.lower(): value for key, _, value in (each.partition("=") for each in call.git_options.get("-c", ()))
    }
    yield from (NestedCommand(script=value.lstrip("!")) for key, value in settings.items() if _RUNS.fullmatch(key))
    before, after = call.words[: call.operand_indexes[0]], call.words[call.operand_indexes[0] + 1 :]
    if (expansion := settings.get(alias, "")).startswith("!"):
        yield NestedCommand(script=f"{expansion[1:]} {shlex.join(after)}", arguments=["git", *after])
    # Git ignores an alias that has a command's name, so `alias.log=log -1` is no loop.
    elif expansion and expansion.split()[:1] != call.operands[:1]:
        yield NestedCommand(script=f"{shlex.join(['git', *before])} {expansion} {shlex.join(after)}")


def _workspace_tool(call: Call) -> Iterator[NestedCommand]:
    yield NestedCommand([call.program, *call.words_from(2)])


_ROWS: dict[CallPattern, Unwrap] = {
    "nohup|setsid|nice|ionice|stdbuf|time|strace|ltrace|exec|busybox|chronic|unbuffer|caffeinate": _command_after(0),
    "xvfb-run|sshpass|proxychains|torsocks|npx|uvx|corepack|winpty|wsl|screen|valgrind|do|call|else": _command_after(0),
    "sudo|doas|pkexec|gsudo|run0": _env,
    "command|builtin !-v|-V": _command_after(0, "same shell"),
    "timeout|flock|taskset|chrt|chroot": _command_after(1),
    "flock": lambda call: [NestedCommand(script=script) for script in call.operands[2:3] if call.operands[1] == "-c"],
    "env|cross-env|dotenv": _env,
    "uv|poetry|pdm|pipenv|pipx|hatch|rye|conda|pixi|dotenv run": _command_after(1),
    "npm|pnpm|yarn|bun|bundle|composer|rbenv|pyenv|asdf exec|dlx|x": _command_after(1),
    "yarn|pnpm|bun rimraf|lerna|changeset|prisma|vsce|semantic-release|wrangler|vercel|kill-port": _command_after(0),
    "uv tool run": _command_after(2),
    "direnv exec": _command_after(2),
    "yarn workspace|workspaces": _workspace_tool,
    "mise|op|doppler|aws-vault|infisical|nvm|fnm|lerna exec|run|x": _command_after_dashes("child"),
    "npx|npm|script|nix-shell": _script_in_option("-c", "--call", "--command", "--run"),
    "watch": _script_after(0),
    "eval": _script_after(0, where="same shell"),
    "trap *": lambda call: [NestedCommand(script=call.operands[0])],
    "concurrently|hyperfine": _script_in_each_operand,
    "tmux new|new-session|new-window|split-window|send-keys|send": _script_in_each_operand,
    "git submodule foreach": _script_after(2),
    "git bisect run": _command_after(2),
    "git rebase": _script_in_option("-x", "--exec"),
    "git difftool": _script_in_option("-x", "--extcmd"),
    ("git *", lambda call: call.git_options): _git_settings,
    "sh": _shell,
    "source|.": _source,
    "python|node|ruby|perl|php|lua|rscript": _interpreter,
    "deno|bun|uv run ~-": lambda call: [NestedCommand(script=call.stdin, language="code")],
    "pwsh": _powershell,
    "cmd": _cmd,
    "if": _cmd_condition,
    "invoke-expression|scriptblock::create|.invokescript": _invoke_expression,
    "start-process|invoke-item": _start_process,
    "xargs|parallel": _xargs,
    "find": _find,
    "fd|fdfind -x|-X|--exec|--exec-batch": _fd,
    "ssh": _ssh,
    "docker|docker-compose exec|run": _command_after(2, "container"),
    "docker compose|container exec|run": _command_after(3, "container"),
    "kubectl exec|run|debug": _command_after_dashes("container"),
}
_TABLE = PatternTable(_ROWS.items())


def nested_commands(call: Call) -> Iterator[NestedCommand]:
    """Yield everything that this call would run, such as the command after ``sudo`` or ``xargs``."""
    for unwrap in _TABLE.matching(call):
        yield from unwrap(call)

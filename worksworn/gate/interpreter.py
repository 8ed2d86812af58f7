"""Follows a text as its shell would, without running anything, and reports each call and each write to a watcher.

Every branch and function is taken once, in order. Folders, variables, pipes and the files that the text itself
writes are followed. Work is rationed by the length of the text, so no text can make it blow up.
"""

import posixpath
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from attrs import define, evolve

from worksworn.gate.bash import read_bash
from worksworn.gate.calls import Call
from worksworn.gate.inline_code import effects_of
from worksworn.gate.outputs import output_of
from worksworn.gate.paths import ELSEWHERE, LONGEST_PATH, Places, absolute
from worksworn.gate.syntax import (
    BREAK,
    DECODED,
    DOWNLOADED,
    OWN_JOB,
    UNKNOWN,
    Assignment,
    Command,
    Depth,
    Group,
    Node,
    Part,
    Pipeline,
    Redirect,
    Substitution,
    Unreadable,
    Value,
    Variable,
    Word,
)
from worksworn.gate.wrappers import Inner, Language, Where, run_by
from worksworn.gate.writes import UNFOLLOWED, item, written_by

_WORK_PER_CHARACTER, _WORK_TO_START = 32, 200_000
_SPACE = re.compile(r"\s+")
_OTHER_LANGUAGE = re.compile(r"#![^\n]{0,100}(?:python|node|ruby|perl|php)")
_ENTERS = frozenset(("cd", "chdir", "pushd", "set-location", "push-location"))
_READS_FILES = frozenset(("cat", "get-content", "psql", "mysql", "sqlcmd"))


class Watcher(Protocol):
    def excuses(self, line: str) -> bool:
        """Whether the person has said that this simple command is safe."""

    def line(self, line: str) -> None:
        """A simple command, as text."""

    def call(self, call: Call, *, contained: bool) -> None: ...

    def write(self, path: str, *, follow: bool = True, remote: bool = False) -> None:
        """``path`` is absolute."""

    def runs_download(self) -> None: ...


@define
class _Shell:
    language: Language
    folder: str | None
    variables: ChainMap[str, str]
    where: Where = "child"
    previous: str | None = None
    stack: tuple[str | None, ...] = ()


class Walk:
    def __init__(self, places: Places, folder: str | None, watcher: Watcher) -> None:
        self._places, self._watcher = places, watcher
        self._shell = _Shell("bash", folder, ChainMap())
        self._files: dict[str, str] = {}
        self._deeper = Depth()
        self._work_left = _WORK_TO_START

    def follow(self, text: str, language: Language) -> None:
        self._work_left += _WORK_PER_CHARACTER * len(text)
        self._shell.language = language
        self._script(text, "")

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise Unreadable("it expands too far")

    @contextmanager
    def _apart(self) -> Iterator[_Shell]:
        outer = self._shell
        self._shell = evolve(outer, variables=outer.variables.new_child())
        yield self._shell
        self._shell = outer

    def _script(self, text: str, given: str) -> str:
        self._spend(len(text))
        if self._shell.language == "bash":
            return self._node(read_bash(text, Depth()), given)
        if self._shell.language == "code":
            self._check_origin(text.lstrip())
            self._shell.language = "bash"
            for inner in effects_of(text):
                self._inner(inner, "", excused=False)
            return UNKNOWN
        # Loaded late, since the hook starts afresh for every command and most are bash.
        from worksworn.gate.powershell import read_cmd, read_powershell

        return self._node((read_cmd if self._shell.language == "cmd" else read_powershell)(text, Depth()), given)

    def _node(self, node: Node, given: str) -> str:
        """Takes the node's input, and gives its output."""
        match node:
            case Command():
                return self._command(node, given)
            case Group(apart=True):
                with self._apart():
                    return self._group(node, given)
            case Group():
                return self._group(node, given)
            case Pipeline(stages):
                for stage in stages:
                    if self._shell.language == "pwsh":
                        self._shell.variables.update(dict.fromkeys(("_", "psitem"), given or UNKNOWN))
                    given = self._node(stage, given)
                return given
            case Value(words):
                return BREAK.join([self._text(word) for word in words])
            case Assignment(name, value, each):
                text = self._node(value, "")
                self._shell.variables[name] = self._worst(text) if each else text
                return ""

    def _group(self, group: Group, given: str) -> str:
        given, targets = self._redirect(group.redirects, given)
        printed = "\n".join(filter(None, [self._node(node, given) for node in group.body]))
        self._spend(len(printed) // 8)
        for target in targets:
            self._write(target, printed)
        return printed

    def _worst(self, values: str) -> str:
        """A loop's body is followed once, so with the value that is most likely to matter."""
        every = values.split(BREAK)
        return next((value for value in every if value.startswith(("/", "..")) and value[:5] != "/tmp/"), every[0])

    def _text(self, word: Word) -> str:
        if len(word) == 1 and isinstance(word[0], str):
            return word[0]
        return "".join([self._part(part) for part in word])

    def _part(self, part: Part) -> str:
        if isinstance(part, str):
            return part
        with self._deeper:
            text = self._variable(part) if isinstance(part, Variable) else self._substitute(part)
        self._spend(len(text))
        return _SPACE.sub(BREAK, text.strip()) if part.split else text

    def _variable(self, variable: Variable) -> str:
        default = None if variable.default is None else self._text(variable.default)
        shell = self._shell
        if (value := shell.variables.get(variable.name)) is not None:
            return value
        if variable.name in ("PWD", "pwd", "OLDPWD"):
            return (shell.previous if variable.name == "OLDPWD" else shell.folder) or UNKNOWN
        return self._places.variable(variable.name) or default or UNKNOWN

    def _substitute(self, substitution: Substitution) -> str:
        printed = self._node(substitution.body, "")
        if not substitution.as_file:
            return printed.rstrip("\n")
        path = f"/dev/fd/{len(self._files)}"
        self._files[path] = printed
        return path

    def _redirect(self, redirects: Sequence[Redirect], given: str) -> tuple[str, list[str]]:
        targets = []
        for operator, word in redirects:
            text = self._text(word)
            if operator == ">":
                # The file is opened before the command can change folder.
                targets.append((text and self._locate(text)) or text)
            else:
                given = text if operator == "<<" else self._content(text)
        return given, targets

    def _command(self, command: Command, given: str) -> str:
        words = [piece for word in command.words for piece in self._text(word).split(BREAK)]
        # `$SUDO` and `$GIT` are best guessed from their names.
        if words[:1] == [UNKNOWN] and isinstance(name := command.words[0][-1], Variable):
            words[0] = name.name
        given, targets = self._redirect(command.redirects, given)
        if not (excused := self._watcher.excuses(command.source)):
            self._watcher.line(command.source)
        printed = self._call(words, given, excused=excused) if words else ""
        for target in targets:
            self._write(target, printed, excused=excused)
        return printed

    def _call(self, words: Sequence[str], given: str, *, excused: bool, wrapped: bool = False) -> str:
        line = " ".join(words)
        self._spend(len(line) + len(given) // 8 + 8)
        call = Call(words, given, powershell=self._shell.language == "pwsh" and not wrapped)
        if self._files and call.program in _READS_FILES:
            files = [*call.operands, *call.values("-f", "--file", "-i", "-path")]
            call.input = "\n".join([given, *map(self._content, files)]).strip()
        elif call.program in ("cat", "get-content") and not given:
            call.input = UNKNOWN
        printed = self._builtin(call) or output_of(call)
        if not (excused := excused or self._watcher.excuses(line)):
            self._check_origin(words[0])
            self._watcher.line(line)
        if not call.is_rehearsal:
            self._act(call, printed, excused)
        if self._files and ("/" in words[0] or "\\" in words[0] or words[0].endswith((".ps1", ".exe"))):
            written = Inner(file=words[0], arguments=words, language="pwsh" if ".ps1" in words[0] else "bash")
            self._inner(written, given, excused=excused)
        for inner in run_by(call):
            printed = self._inner(inner, given, excused=excused) or printed
        return printed

    def _act(self, call: Call, printed: str, excused: bool) -> None:
        if not excused:
            self._watcher.call(call, contained=self._shell.where == "container")
        folder = self._shell.folder
        if call.program == "git":
            for step in call.values("-C") if call.words[:1] != call.operands[:1] else ():
                self._shell.folder = self._locate(step)
        if self._files and call.program in ("cp", "mv", "install") and call.operands:
            printed = self._content(call.operands[0])
        for path in written_by(call):
            self._write(path, printed, follow=call.program not in UNFOLLOWED, excused=excused)
        self._shell.folder = folder

    def _builtin(self, call: Call) -> str | None:
        shell = self._shell
        if call.program in _ENTERS:
            if call.program.startswith("push"):
                shell.stack = (shell.folder, *shell.stack[:64])
            target = next((path for path in (*call.operands, *item(call)) if path.lower() != "/d"), "~")
            shell.folder, shell.previous = shell.previous if target == "-" else self._locate(target), shell.folder
        elif call.program in ("popd", "pop-location") and shell.stack:
            shell.folder, shell.stack = shell.stack[0], shell.stack[1:]
        elif call.program == "read":
            shell.variables.update(dict.fromkeys(call.operands, self._worst(call.input[:LONGEST_PATH]) or UNKNOWN))
        elif call.program == "kill" and shell.variables.get("!") == OWN_JOB:
            call.operands = [OWN_JOB if operand.startswith("%") else operand for operand in call.operands]
        elif call.program in ("pwd", "get-location"):
            return shell.folder
        elif call.program == "git" and call.has("--show-toplevel"):
            return self._places.workspace
        return None

    def _inner(self, inner: Inner, given: str, *, excused: bool) -> str:
        if inner.file:
            script = self._content(inner.file)
            language = "code" if _OTHER_LANGUAGE.match(script) else inner.language
            inner = inner._replace(script="" if script == UNKNOWN else script, language=language)
        if not inner.words and (not inner.script or (excused and inner.script == DOWNLOADED)):
            return ""
        with self._deeper:
            if inner.where == "same shell":
                return self._run(inner, given, excused)
            with self._apart() as shell:
                if inner.where != "child":
                    shell.where, shell.folder = inner.where, ELSEWHERE
                shell.folder = self._locate(inner.folder) if inner.folder else shell.folder
                shell.language = inner.language if inner.script else shell.language
                shell.variables.update({str(n): argument for n, argument in enumerate(inner.arguments)})
                shell.variables["@"] = BREAK.join(inner.arguments[1:]) or UNKNOWN
                return self._run(inner, given, excused)

    def _run(self, inner: Inner, given: str, excused: bool) -> str:
        if inner.words:
            return self._call(inner.words, given, excused=excused, wrapped=True)
        # A script that came on standard input has used that input up.
        return self._script(inner.script, "" if inner.script == given else given)

    def _check_origin(self, code: str) -> None:
        if code.startswith(DOWNLOADED):
            self._watcher.runs_download()
        if code.startswith(DECODED):
            raise Unreadable("it runs encoded text")

    def _locate(self, path: str) -> str | None:
        located = absolute(path, self._shell.folder, windows=self._shell.language != "bash")
        self._spend(len(located or ""))
        return located

    def _content(self, path: str) -> str:
        located = self._locate(path) if self._files else None
        content = self._files.get(posixpath.normpath(located or path), UNKNOWN)
        self._spend(len(content))
        return content

    def _write(self, path: str, content: str, *, follow: bool = True, excused: bool = False) -> None:
        located = self._locate(path) if path else None
        if content != UNKNOWN and located != "/dev/null":
            self._files[posixpath.normpath(located or path)] = content
        if located and not excused and self._shell.where != "container":
            self._watcher.write(located, follow=follow, remote=self._shell.where == "remote")

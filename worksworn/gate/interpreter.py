"""Interprets a script as its shell would, without running anything, and reports each call and write to an observer.

Every branch, loop body and function body is visited once, in order. The interpreter tracks the current folder,
variables, pipes, and the content of files that the script itself writes. It has a work budget that is proportional to
the script's length, so no input can make it use unbounded time or memory.
"""

import posixpath
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from typing import Protocol

from attrs import define, evolve

from worksworn.gate.bash import parse_bash
from worksworn.gate.calls import Call
from worksworn.gate.certainty import Certainty, Place, is_transparent, prints_known_paths
from worksworn.gate.inline_code import effects_of
from worksworn.gate.outputs import output_of
from worksworn.gate.paths import MAX_PATH_LENGTH, NEW_TEMP_PATH, UNKNOWN_OUTSIDE_PATH, PathContext, absolute, is_under
from worksworn.gate.syntax import (
    DECODED,
    DOWNLOADED,
    OWN_JOB,
    UNKNOWN,
    WORD_BREAK,
    Assignment,
    Command,
    DepthLimit,
    Group,
    Joint,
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
from worksworn.gate.wrappers import Language, NestedCommand, Where, nested_commands
from worksworn.gate.writes import DOES_NOT_FOLLOW_LINKS, cmdlet_paths, written_paths

_WORK_PER_CHARACTER, _WORK_TO_START = 32, 200_000
_SPACE = re.compile(r"\s+")
_OTHER_LANGUAGE_SHEBANG = re.compile(r"#![^\n]{0,100}(?:python|node|ruby|perl|php)")
_CHANGES_FOLDER = frozenset(("cd", "chdir", "pushd", "set-location", "push-location"))
_READS_FILES = frozenset(("cat", "get-content", "psql", "mysql", "sqlcmd"))


class Observer(Protocol):
    """Receives what the interpreter finds. A method may raise an exception to stop the interpreter."""

    def is_exempt(self, line: str) -> bool:
        """Return whether the user has configured this simple command as safe."""

    def on_command_text(self, line: str) -> None:
        """Receive a simple command as text: first as written, and again after expansion."""

    def on_call(self, call: Call, *, where: Where, place: Place | None) -> None:
        """Receive a parsed call of a program, with no ``place`` if any of it is a guess. Dry runs are not reported."""

    def on_write(self, path: str, *, follow_links: bool = True, remote: bool = False) -> None:
        """Receive the absolute path of a file that would change. ``remote`` means that it is on another machine."""

    def on_download_run(self) -> None:
        """Receive notice that the script would run code that it downloaded."""


@define
class _ShellState:
    language: Language
    folder: str | None
    """The current folder, or None if it cannot be determined."""
    variables: ChainMap[str, str]
    certainty: Certainty
    where: Where = "child"
    previous: str | None = None
    """The folder that ``cd -`` returns to."""
    stack: tuple[str | None, ...] = ()
    """The folders that ``pushd`` saved."""


class Interpreter:
    """Evaluates one script. Create a new instance for each."""

    def __init__(self, path_context: PathContext, folder: str | None, observer: Observer) -> None:
        self._path_context, self._observer = path_context, observer
        self._shell = _ShellState("bash", folder, ChainMap(), Certainty(frozenset({folder}), frozenset({folder})))
        self._given_temp_paths: set[str] = set()
        self._given_other_values: set[str] = set()
        """The variables that the script sets to a path from ``mktemp``, and those that it sets to anything else."""
        self._guesses = 0
        """How many expansions so far have had a value that is only likely."""
        self._known_output: str | None = None
        """The output of the latest call, if that is known and not just predicted."""
        self._files: dict[str, str] = {}
        self._depth = DepthLimit()
        self._work_left = _WORK_TO_START

    def interpret(self, text: str, language: Language) -> None:
        self._work_left += _WORK_PER_CHARACTER * len(text)
        self._shell.language = language
        with self._subshell():
            self._run_script(text, "")
        # A trap, a function or a loop may find such a variable with its other value, even one that is assigned later.
        if not self._given_temp_paths.isdisjoint(self._given_other_values):
            self._run_script(text, "")

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise Unreadable("the command expands to too much text")

    @contextmanager
    def _subshell(self) -> Iterator[_ShellState]:
        outer = self._shell
        self._shell = evolve(outer, variables=outer.variables.new_child(), certainty=copy(outer.certainty))
        yield self._shell
        self._shell = outer

    def _run_script(self, text: str, stdin: str) -> str:
        self._spend(len(text))
        if self._shell.language == "bash":
            self._shell.certainty.note_script(text)
            return self._evaluate(parse_bash(text, DepthLimit()), stdin)
        if self._shell.language == "code":
            self._check_code_source(text.lstrip())
            self._shell.language = "bash"
            for nested in effects_of(text):
                self._run_nested(nested, "", exempt=False)
            return UNKNOWN
        # Imported lazily: the hook starts a new process for every command, and most commands are bash.
        from worksworn.gate.powershell import parse_cmd, parse_powershell

        return self._evaluate(
            (parse_cmd if self._shell.language == "cmd" else parse_powershell)(text, DepthLimit()), stdin
        )

    def _evaluate(self, node: Node, stdin: str) -> str:
        """Evaluate a node with the given standard input, and return its standard output."""
        match node:
            case Command():
                return self._command(node, stdin)
            case Joint(operator):
                self._shell.certainty.note_joint(operator)
                return ""
            case Group():
                with self._shell.certainty.block(node.runs), self._subshell() if node.subshell else nullcontext():
                    return self._group(node, stdin)
            case Pipeline(stages):
                for stage in stages:
                    if self._shell.language == "pwsh":
                        self._shell.variables.update(dict.fromkeys(("_", "psitem"), stdin or UNKNOWN))
                    stdin = self._evaluate(stage, stdin)
                return stdin
            case Value(words):
                return WORD_BREAK.join([self._expand_word(word) for word in words])
            case Assignment(name, value, is_loop_variable):
                guesses = self._guesses
                text = self._evaluate(value, "")
                self._shell.certainty.note_assignment(name, known=guesses == self._guesses)
                for each in filter(None, text.split(WORD_BREAK) if is_loop_variable else [text]):
                    (self._given_temp_paths if NEW_TEMP_PATH in each else self._given_other_values).add(name)
                self._shell.variables[name] = self._riskiest(text) if is_loop_variable else text
                return ""

    def _group(self, group: Group, stdin: str) -> str:
        stdin, targets = self._redirect(group.redirects, stdin)
        output = "\n".join(filter(None, [self._evaluate(node, stdin) for node in group.body]))
        self._spend(len(output) // 8)
        for target in targets:
            self._write(target, output)
        return output

    def _riskiest(self, values: str) -> str:
        """Return the loop value that most likely leads outside the workspace, since a body is visited only once."""
        every = values.split(WORD_BREAK)
        return next((value for value in every if value.startswith(("/", "..")) and value[:5] != "/tmp/"), every[0])

    def _expand_word(self, word: Word) -> str:
        if len(word) == 1 and isinstance(word[0], str):
            return word[0]
        last = max((index for index, part in enumerate(word) if part), default=0)
        return "".join([self._expand_part(part, is_last=index == last) for index, part in enumerate(word)])

    def _expand_part(self, part: Part, *, is_last: bool) -> str:
        if isinstance(part, str):
            return part
        guesses = self._guesses
        with self._depth:
            text = self._variable(part) if isinstance(part, Variable) else self._substitute(part)
        # If the `mktemp` was skipped, `$d` names nothing, but `$d/*` names everything.
        if guesses != self._guesses and not is_last:
            text = text.replace(NEW_TEMP_PATH, UNKNOWN)
        self._spend(len(text))
        return _SPACE.sub(WORD_BREAK, text.strip()) if part.split else text

    def _variable(self, variable: Variable) -> str:
        default = None if variable.default is None else self._expand_word(variable.default)
        shell = self._shell
        is_known = (
            len(shell.certainty.folders) == 1 if variable.name == "PWD" else variable.name in shell.certainty.variables
        )
        self._guesses += not is_known or (default is not None and shell.variables.get(variable.name) == "")
        if (value := shell.variables.get(variable.name)) is not None:
            may_differ = variable.name in self._given_other_values or (default and not is_known)
            return value.replace(NEW_TEMP_PATH, UNKNOWN) if may_differ else value
        if variable.name in ("PWD", "pwd", "OLDPWD"):
            return self._shown_folder(shell.previous if variable.name == "OLDPWD" else shell.folder, is_known=is_known)
        return self._path_context.variable(variable.name) or default or UNKNOWN

    def _shown_folder(self, folder: str | None, *, is_known: bool) -> str:
        """Return what ``pwd`` prints. Rules spare a temporary folder, so a ``cd`` is not assumed to get there."""
        if folder is None or is_under(folder, NEW_TEMP_PATH):
            return UNKNOWN
        paths = self._path_context
        return folder if is_known or is_under(folder, paths.workspace) or paths.is_outside(folder) else UNKNOWN

    def _substitute(self, substitution: Substitution) -> str:
        output = self._evaluate(substitution.body, "")
        self._guesses += output != self._known_output
        if not substitution.as_file:
            return output.rstrip("\n")
        path = f"/dev/fd/{len(self._files)}"
        self._files[path] = output
        return path

    def _redirect(self, redirects: Sequence[Redirect], stdin: str) -> tuple[str, list[str]]:
        """Apply the redirections, and return the resulting standard input and the files that receive the output."""
        targets = []
        for operator, word in redirects:
            text = self._expand_word(word)
            if operator == ">":
                # The shell opens the file before the command runs, so resolve its path before any `cd` takes effect.
                targets.append((text and self._absolute(text)) or text)
            else:
                stdin = text if operator == "<<" else self._file_content(text)
        return stdin, targets

    def _command(self, command: Command, stdin: str) -> str:
        guesses = self._guesses
        words = [piece for word in command.words for piece in self._expand_word(word).split(WORD_BREAK)]
        is_guess = guesses != self._guesses or self._shell.language != "bash"
        # If the program is an unknown variable, such as `$SUDO` or `$GIT`, its name is the best guess.
        if words[:1] == [UNKNOWN] and isinstance(name := command.words[0][-1], Variable):
            words[0] = name.name
        stdin, targets = self._redirect(command.redirects, stdin)
        if not (exempt := self._observer.is_exempt(command.source)):
            self._observer.on_command_text(command.source)
        with self._shell.certainty.guess(is_guess):
            output = self._call(words, stdin, exempt=exempt) if words else ""
        for target in targets:
            self._write(target, output, exempt=exempt)
        return output

    def _call(self, words: Sequence[str], stdin: str, *, exempt: bool, wrapped: bool = False) -> str:
        """Evaluate one call and any commands that it runs, and return its output."""
        line = " ".join(words)
        self._spend(len(line) + len(stdin) // 8 + 8)
        call = Call(words, stdin, powershell=self._shell.language == "pwsh" and not wrapped)
        if self._files and call.program in _READS_FILES:
            files = [*call.operands, *call.values("-f", "--file", "-i", "-path")]
            call.stdin = "\n".join([stdin, *map(self._file_content, files)]).strip()
        elif call.program in ("cat", "get-content") and not stdin:
            call.stdin = UNKNOWN
        certainty = self._shell.certainty
        certainty.note_call(call)
        has_known_arguments = (
            call.program == "xargs" and stdin == self._known_output and not call.has("-a", "--arg-file", "-d")
        )
        output = self._builtin(call) or output_of(call)
        if not (exempt := exempt or self._observer.is_exempt(line)):
            self._check_code_source(words[0])
            self._observer.on_command_text(line)
        readings = list(call.readings())
        for reading in readings:
            if not reading.is_dry_run:
                self._report_effects(reading, output, exempt)
        if self._files and ("/" in words[0] or "\\" in words[0] or words[0].endswith((".ps1", ".exe"))):
            written = NestedCommand(file=words[0], arguments=words, language="pwsh" if ".ps1" in words[0] else "bash")
            with certainty.guess(True):
                self._run_nested(written, stdin, exempt=exempt)
        for nested in (nested for reading in readings for nested in nested_commands(reading)):
            with certainty.guess(not (has_known_arguments or is_transparent(call))):
                output = self._run_nested(nested, stdin, exempt=exempt) or output
        is_known = prints_known_paths(call) and len(certainty.folders) == 1 and not certainty.guessing
        self._known_output = output if is_known else None
        return output

    def _report_effects(self, call: Call, output: str, exempt: bool) -> None:
        folder = self._shell.folder
        if not exempt:
            self._observer.on_call(call, where=self._shell.where, place=self._shell.certainty.place(folder))
        for path in (*call.git_options.get("-C", ()), *call.git_options.get("--work-tree", ())[-1:]):
            self._shell.folder = self._absolute(path)
        if self._files and call.program in ("cp", "mv", "install") and call.operands:
            output = self._file_content(call.operands[0])
        for path in written_paths(call):
            self._write(path, output, follow_links=call.program not in DOES_NOT_FOLLOW_LINKS, exempt=exempt)
        self._shell.folder = folder

    def _builtin(self, call: Call) -> str | None:
        """Apply a call that reads or changes the shell's own state. Return its output, if that is known."""
        shell = self._shell
        if call.program in _CHANGES_FOLDER:
            if call.program.startswith("push"):
                shell.stack = (shell.folder, *shell.stack[:64])
            target = next((path for path in (*call.operands, *cmdlet_paths(call)) if path.lower() != "/d"), "~")
            shell.certainty.note_cd(target if call.operands else "-")
            shell.folder, shell.previous = shell.previous if target == "-" else self._absolute(target), shell.folder
        elif call.program in ("popd", "pop-location") and shell.stack:
            shell.certainty.note_popd()
            shell.folder, shell.stack = shell.stack[0], shell.stack[1:]
        elif call.program == "read":
            shell.variables.update(
                dict.fromkeys(call.operands, self._riskiest(call.stdin[:MAX_PATH_LENGTH]) or UNKNOWN)
            )
        elif call.program == "kill" and shell.variables.get("!") == OWN_JOB:
            call.operands = [OWN_JOB if operand.startswith("%") else operand for operand in call.operands]
        elif call.program in ("pwd", "get-location"):
            return self._shown_folder(shell.folder, is_known=len(shell.certainty.folders) == 1)
        elif call.program == "git" and call.has("--show-toplevel"):
            return self._path_context.workspace
        return None

    def _run_nested(self, nested: NestedCommand, stdin: str, *, exempt: bool) -> str:
        if nested.file:
            script = self._file_content(nested.file)
            language = "code" if _OTHER_LANGUAGE_SHEBANG.match(script) else nested.language
            nested = nested._replace(script="" if script == UNKNOWN else script, language=language)
        if not nested.words and (not nested.script or (exempt and nested.script == DOWNLOADED)):
            return ""
        with self._depth:
            if nested.where == "same shell":
                return self._run_nested_body(nested, stdin, exempt)
            with self._subshell() as shell:
                if nested.where != "child":
                    shell.where, shell.folder = nested.where, UNKNOWN_OUTSIDE_PATH
                shell.folder = self._absolute(nested.folder) if nested.folder else shell.folder
                if nested.script:
                    shell.certainty.note_new_shell()
                shell.language = nested.language if nested.script else shell.language
                shell.variables.update({str(n): argument for n, argument in enumerate(nested.arguments)})
                shell.variables["@"] = WORD_BREAK.join(nested.arguments[1:]) or UNKNOWN
                return self._run_nested_body(nested, stdin, exempt)

    def _run_nested_body(self, nested: NestedCommand, stdin: str, exempt: bool) -> str:
        if nested.words:
            return self._call(nested.words, stdin, exempt=exempt, wrapped=True)
        # If the script itself came from standard input, no input is left for its commands.
        return self._run_script(nested.script, "" if nested.script == stdin else stdin)

    def _check_code_source(self, code: str) -> None:
        """Report code that was downloaded, and raise ``Unreadable`` for code that was decoded."""
        if code.startswith(DOWNLOADED):
            self._observer.on_download_run()
        if code.startswith(DECODED):
            raise Unreadable("the command decodes text and then runs it")

    def _absolute(self, path: str) -> str | None:
        located = absolute(path, self._shell.folder, windows=self._shell.language != "bash")
        self._spend(len(located or ""))
        return located

    def _file_content(self, path: str) -> str:
        """Return what the script wrote to this file earlier, or ``UNKNOWN``. The disk is never read."""
        located = self._absolute(path) if self._files else None
        content = self._files.get(posixpath.normpath(located or path), UNKNOWN)
        self._spend(len(content))
        return content

    def _write(self, path: str, content: str, *, follow_links: bool = True, exempt: bool = False) -> None:
        located = self._absolute(path) if path else None
        if content != UNKNOWN and located != "/dev/null":
            self._files[posixpath.normpath(located or path)] = content
        if located and not exempt and self._shell.where != "container":
            self._observer.on_write(located, follow_links=follow_links, remote=self._shell.where == "remote")

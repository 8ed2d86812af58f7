"""The parsers for PowerShell and for cmd.exe command lines.

Expressions are not evaluated, only searched for the commands that they run. A method call is represented as a command:
``$p.Kill()`` becomes ``$p | .kill``, and ``[IO.File]::Delete($f)`` becomes ``io.file::delete $f``.
"""

import re

from worksworn.gate.syntax import (
    UNKNOWN,
    Assignment,
    Command,
    DepthLimit,
    Group,
    Node,
    Part,
    Pipeline,
    Redirect,
    Scanner,
    Substitution,
    Unreadable,
    Value,
    Variable,
    Word,
)

_BLANK = re.compile(r"(?:[ \t\r\xa0]+|`\r?\n|<#.*?(?:#>|\Z))*+(?:#[^\n]*)?", re.S)
_JOINER = re.compile(r"&&|\|\||[;\n&]")
_PIPE = re.compile(r"\|(?!\|)")
_ASSIGNMENT = re.compile(r"(?:\[[\w.\[\]]*\] ?)?\$([\w:]++)([.\[][\w.\[\]'\"$]*+)?[ \t]*+(?:[-+*/]?=|(in)\b)", re.I)
_KEY = re.compile(r"""(?:([\w.-]++)|'([^'\n]*+)'|"([^"$\n]*+)")[ \t]*=""")
_KEYWORD = re.compile(
    r"(?:if|elseif|else|foreach(?=\s*\()|for|while|do|until|switch|try|catch|finally|function|filter|param|begin"
    r"|process|end|trap|class|enum)(?![^\s({\[])",
    re.I,
)
_RESULT = re.compile(r"(?:return|throw|exit)(?![^\s(])", re.I)
_INVOKE = re.compile(r"&(?!&)|\.(?=[\s$('\"])")
_EXPRESSION = re.compile(r"""[$'"(\[@{!,+-]|\d[\d.]*+(?:[kmgt]b)?(?![\w\\/])""", re.I)
_REDIRECT = re.compile(r"[\d*]?>(?:(&\d)|>?)")
_PLAIN = re.compile(r"""[^\s;|&(){}'"$`,>]+""")
_PLAIN_IN_EXPRESSION = re.compile(r"""[^\s;|&(){}'"$`,>\[@]+|[\[@]""")
_COMMA = re.compile(r",\s*")
_TYPE = re.compile(r"\[([\w.]++)\]::(\w+)")
_MEMBER = re.compile(r"\??\.([A-Za-z_]\w*)")
_VARIABLE = re.compile(r"\$(?:\{([^{}]*+)\}|((?:\w++:(?=\w))?\w+|[?$^]))")
_SPLAT = re.compile(r"@(\w++)(?![^\s;|)}])")
_HERE_STRING = re.compile(r"""@(['"])[ \t]*\r?(?=\n)""")
_VERBATIM = re.compile(r"'((?:[^']|'')*+)'")
_EXPANDING = re.compile(r'[^"$`]+')
_UNPARSED = re.compile(r"--%([^\n|]*)")
_ASCII = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_CMD_TOKEN = re.compile(r'(\d?>&\d)|(\d?>>?)|([&|\n()])|((?:"[^"]*"?|\^.|[^\s&|()>"])+)')
_CMD_VARIABLE = re.compile(r"%(\w+)%")


def parse_powershell(text: str, depth: DepthLimit) -> Node:
    return Group(_PowerShellParser(text.translate(_ASCII), depth).statements(""))


def parse_cmd(text: str, _: DepthLimit) -> Node:
    commands: list[Node] = []
    words: list[Word] = []
    redirects: list[Redirect] = []
    writing = False
    for _merge, arrow, separator, token in _CMD_TOKEN.findall(f"{text}\n"):
        if separator:
            commands.append(Command(words, redirects))
            words, redirects = [], []
        elif token:
            pieces = _CMD_VARIABLE.split(re.sub(r'["^]', "", token))
            word: Word = [Variable(f"env:{piece.lower()}") if n % 2 else piece for n, piece in enumerate(pieces)]
            if writing:
                redirects.append(Redirect(">", word))
            else:
                words.append(word)
        writing = bool(arrow)
    return Group([*commands, Command(words, redirects)])


class _PowerShellParser(Scanner):
    def statements(self, closer: str) -> list[Node]:
        """Parse statements up to ``closer``, or up to the end of the text if ``closer`` is empty."""
        found: list[Node] = []
        with self.depth:
            while True:
                self._skip_lines()
                if self.skip(closer) if closer else not self.peek():
                    return found
                if not self.skip(";"):
                    found.append(self._statement())
                    self.take(_JOINER)

    def _skip_lines(self) -> None:
        while self.take(_BLANK) and self.skip("\n"):
            pass

    def _statement(self) -> Node:
        if self.take(_RESULT):
            self.take(_BLANK)
            if self.peek() in ";\n)}":
                return Value([])
        if found := self.take(_ASSIGNMENT):
            self._skip_lines()
            with self.depth:
                value = self._statement()
            return value if found[2] else Assignment(_name(found[1]), value, is_loop_variable=bool(found[3]))
        stages = [self._stage()]
        while self.take(_BLANK) and self.take(_PIPE):
            self._skip_lines()
            stages.append(self._stage())
        return stages[0] if len(stages) == 1 else Pipeline(stages)

    def _stage(self) -> Node:
        """Parse one stage of a pipeline, which is either a command or an expression."""
        start = self.position
        keyword = self.take(_KEYWORD)
        is_command = not keyword and bool(self.take(_INVOKE) or not _EXPRESSION.match(self.text, self.position))
        words: list[Word] = []
        redirects = []
        while True:
            end = self.position
            self.take(_BLANK)
            if arrow := self.take(_REDIRECT):
                self.take(_BLANK)
                redirects += [] if arrow[1] else [Redirect(">", self._word(is_command=True))]
            elif is_command and (rest := self.take(_UNPARSED)):
                words += [[piece] for piece in rest[1].split()]
            elif word := self._word(is_command):
                words.append(word)
                # Another statement may follow a block without a separator.
                if keyword and self.text[self.position - 1] == "}":
                    break
            elif end == start:
                raise self.syntax_error()
            else:
                break
        return Command(words, redirects, self.text[start:end]) if is_command else Group([Value(words)], redirects)

    def _word(self, is_command: bool) -> Word:
        word: Word = []
        while True:
            if (
                part := self._operand(first=not word or not is_command or word[-1] == ",", is_command=is_command)
            ) is not None:
                word.append(part)
            elif self.take(_COMMA):
                word.append(",")
            elif self.skip("`"):
                if not (escaped := self.peek().strip()):
                    self.position += len(self.peek())
                    return word or [""]
                self.position += 1
                word.append(escaped)
            elif plain := self.take(_PLAIN if is_command else _PLAIN_IN_EXPRESSION):
                word.append(plain[0])
            else:
                return word

    def _operand(self, first: bool, is_command: bool) -> Part | None:
        part: Part
        if first and (found := self.take(_HERE_STRING)):
            body = self.until(f"\n{found[1]}@")[1:]
            part = body if found[1] == "'" else _joined(_PowerShellParser(body, self.depth)._expandable_string(""))
        elif first and (found := self.take(_SPLAT)):
            return Variable(_name(found[1]))
        elif first and self.skip("@{"):
            part = self._hashtable()
        elif not is_command and (found := self.take(_TYPE)):
            name = f"{found[1].lower().removeprefix('system.')}::{found[2]}"
            part = Substitution(Command([[name], *self._arguments()]))
        elif self.skip("$(") or self.skip("(") or (first and self.skip("@(")):
            part = Substitution(Group(self.statements(")")))
        elif self.skip("{"):
            return _unknown(Group(self.statements("}")))
        elif self.skip('"'):
            part = _joined(self._expandable_string('"'))
        elif self.peek() == "'":
            if not (found := self.take(_VERBATIM)):
                raise Unreadable("a closing ' is missing")
            part = found[1].replace("''", "'")
        elif self.peek() == "$":
            part = self._variable()
        else:
            return None
        return self._members(part) if first else part

    def _members(self, part: Part) -> Part:
        stages: list[Node] = [Value([[part]])]
        while member := self.take(_MEMBER):
            called = "" if self.peek() == "(" else "get_"
            stages.append(Command([[f".{called}{member[1]}"], *self._arguments()]))
        return Substitution(Pipeline(stages)) if len(stages) > 1 else part

    def _arguments(self) -> list[Word]:
        if not self.skip("("):
            return []
        arguments: list[Word] = [[]]
        with self.depth:
            while True:
                self._skip_lines()
                if self.skip(")"):
                    return [argument for argument in arguments if argument]
                if not (word := self._word(is_command=False)):
                    raise self.syntax_error()
                for part in word:
                    if part == ",":
                        arguments.append([])
                    else:
                        arguments[-1].append(part)

    def _hashtable(self) -> Part:
        """Parse a hashtable. Its value is the list of arguments that splatting it would produce."""
        words: list[Word] = []
        with self.depth:
            while True:
                self._skip_lines()
                if self.skip("}"):
                    return Substitution(Value(words))
                if key := self.take(_KEY):
                    self._skip_lines()
                    words.append([f"-{key[key.lastindex or 0]}:", Substitution(self._statement())])
                elif not self.skip(";"):
                    words.append([_unknown(self._statement())])

    def _variable(self) -> Part:
        if found := self.take(_VARIABLE):
            return Variable(_name(found[1] or found[2] or ""))
        self.position += 1
        return "$"

    def _expandable_string(self, closer: str) -> Word:
        word: Word = [""]
        while True:
            if plain := self.take(_EXPANDING):
                word.append(plain[0])
            if not self.peek():
                if closer:
                    raise Unreadable('a closing " is missing')
                return word
            if self.skip('"'):
                if closer and not self.skip('"'):
                    return word
                word.append('"')
            elif self.skip("`"):
                escaped = self.peek()
                self.position += len(escaped)
                word.append({"n": "\n", "r": "\r", "t": "\t"}.get(escaped, escaped))
            else:
                word.append(Substitution(Group(self.statements(")"))) if self.skip("$(") else self._variable())


def _name(variable: str) -> str:
    return re.sub(r"^(?:script|global|local|using):", "", variable.lower())


def _joined(word: Word) -> Part:
    texts = [part for part in word if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(word) else Substitution(Value([word]))


def _unknown(body: Node) -> Part:
    """Return a part whose value is unknown. ``body`` is still evaluated, so that the commands in it are found."""
    return Substitution(Group([Assignment("", body), Value([[UNKNOWN]])]))

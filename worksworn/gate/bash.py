"""The bash parser. Its tree contains every command that the text could run, or else it raises ``Unreadable``."""

import re

from worksworn.gate.syntax import (
    OWN_JOB,
    UNKNOWN,
    Assignment,
    Command,
    DepthLimit,
    Group,
    Joint,
    Node,
    Part,
    Pipeline,
    Redirect,
    Runs,
    Scanner,
    Substitution,
    Unreadable,
    Value,
    Variable,
    Word,
)

_ENDS = r"(?![^ \t\r\n;&|()<>])"
_BLANK = re.compile(r"(?:[ \t\r]+|\\\r?\n)*+(?:#[^\n]*)?")
_KEYWORD = re.compile(
    rf"(?:if|then|elif|else|fi|while|until|for|select|do|done|case|esac|function|coproc"
    rf"|time(?: -p)?|[{{}}!]|\[\[){_ENDS}"
)
_IN = re.compile(rf"in{_ENDS}")
_CLOSERS = {"if": "fi", "while": "done", "until": "done", "{": "}"}
_JOINER = re.compile(r"&&|\|\||;(?![;&])|&")
_PIPE = re.compile(r"\|&|\|(?!\|)")
_ARM_END = re.compile(r";;&?|;&")
_REDIRECT = re.compile(r"(?:\d++|\{\w++\})?(<<<|<<-?|&>>?|>>|>\||<>|[<>]&|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(?:\[[\w$@*\"'{}+-]*+\])?\+?=")
_DECLARATION = re.compile(r"(?:export|local|declare|readonly|typeset)(?:[ \t]+-\w+)*[ \t]+")
_NO_PARAMETERS = re.compile(r"\([ \t]*\)")
_TEST_OPERATOR = re.compile(r"[()<>|&\n]+")
_TEST_END = re.compile(rf"\]\]{_ENDS}")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]")
_BRACED = re.compile(r"([A-Za-z_]\w*+|\d++|[@*!])(?:\[[@*]\])?(?:(:?[-=])|(?=\}|:?\?|%/\}))")
_TILDE = re.compile(r"~([\w-]*+)(?![^/ \t\r\n;&|()<>])")
_PLAIN = re.compile(r"[^ \t\r\n;&|()<>'\"\\$`]+")
_EXTENDED_GLOB = re.compile(r"(?<=[?*+@!])\([^()$`\s]+\)")
_BRACES = re.compile(r"([^{]{0,200}+)\{([^{},]*+,[^{}]*+)\}(.{0,200})")
_QUOTED = re.compile(r"[^\"\\$`]+")
_ENCLOSED = re.compile(r"[^(){}'\"\\$`]+")
_BACKTICKS = re.compile(r"((?:[^`\\]|\\.)*+)`", re.S)
_ANSI = re.compile(r"'((?:[^'\\]|\\.)*+)'", re.S)
_ANSI_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", re.S)
_DELIMITER = re.compile(r"""(?:[^ \t\r\n;&|()<>'"]|'[^']*'|"[^"]*")++""")


def parse_bash(text: str, depth: DepthLimit) -> Node:
    return Group(_BashParser(text, depth).statements(""))


class _BashParser(Scanner):
    def __init__(self, text: str, depth: DepthLimit) -> None:
        super().__init__(text, depth)
        self._heredocs: list[tuple[str, bool, Word]] = []
        """The heredocs whose bodies start on the next line: delimiter, whether ``<<-``, and the word to fill."""

    def statements(self, closer: str) -> list[Node]:
        """Parse statements up to ``closer``, or up to the end of the text if ``closer`` is empty."""
        found: list[Node] = []
        previous = ""
        with self.depth:
            while True:
                self._skip_lines()
                if self._closes(closer):
                    return found
                found.append(self._pipeline())
                operator = joiner[0] if (joiner := self.take(_JOINER)) else ";"
                if operator == "&":
                    found[-1:] = Group(found[-1:], subshell=True), Assignment("!", Value([[OWN_JOB]]))
                # In `a || b && c`, c also runs without b.
                found.append(Joint("||" if (previous, operator) == ("||", "&&") else operator))
                previous = operator

    def _closes(self, closer: str) -> bool:
        if closer == ")":
            return self.skip(")")
        if not closer:
            return not self.peek()
        keyword = _KEYWORD.match(self.text, self.position)
        if closer == "esac":
            return bool(self.take(_ARM_END) or (keyword and keyword[0] == closer))
        return keyword is not None and keyword[0] == closer and self.skip(closer)

    def _skip_lines(self) -> None:
        """Skip whitespace, comments and line breaks, and read the bodies of any pending heredocs."""
        self.take(_BLANK)
        while self.skip("\n"):
            for delimiter, indented, word in self._heredocs:
                word += self._heredoc(delimiter, indented)
            self._heredocs.clear()
            self.take(_BLANK)

    def _heredoc(self, delimiter: str, indented: bool) -> Word:
        name = re.sub(r"['\"\\]", "", delimiter)
        lines = []
        while self.peek():
            end = self.text.find("\n", self.position) + 1 or len(self.text)
            line, self.position = self.text[self.position : end], end
            line = line.lstrip("\t") if indented else line
            if line.rstrip("\r\n") == name:
                break
            lines.append(line)
        body = "".join(lines)
        return _BashParser(body, self.depth)._quoted("") if name == delimiter else [body]

    def _pipeline(self) -> Node:
        stages = [self._command()]
        while self.take(_PIPE):
            self._skip_lines()
            stages.append(self._command())
        return stages[0] if len(stages) == 1 else Pipeline([Group([stage], subshell=True) for stage in stages])

    def _command(self) -> Node:
        while keyword := self.take(_KEYWORD):
            if keyword[0] in ("fi", "done", "esac", "}"):
                raise Unreadable(f"there is an unmatched {keyword[0]!r}")
            if keyword[0] in (*_CLOSERS, "for", "select", "case", "function", "[["):
                runs: Runs = "repeatedly" if keyword[0] in ("while", "until", "for", "select") else "maybe"
                return Group(self._compound(keyword[0]), self._redirects(), runs=runs)
            self._skip_lines()
            if keyword[0] == "!":
                with self.depth:
                    return Group([self._command(), Joint("||")])
        if self.skip("(("):
            return Group([Value([self._arithmetic()])], self._redirects())
        if self.skip("("):
            return Group(self.statements(")"), self._redirects(), subshell=True)
        return self._simple()

    def _compound(self, keyword: str) -> list[Node]:
        self.take(_BLANK)
        match keyword:
            case "for" | "select":
                return [self._loop_head(), *self.statements("done")]
            case "case":
                return self._case()
            case "function":
                self.take(_PLAIN)
                self.take(_BLANK)
                self.take(_NO_PARAMETERS)
                return [self._function_body()]
            case "[[":
                return [self._test()]
        return self.statements(_CLOSERS[keyword])

    def _function_body(self) -> Node:
        self._skip_lines()
        with self.depth:
            return Group([self._command()], subshell=True, runs="later")

    def _loop_head(self) -> Node:
        head: Node
        if self.skip("(("):
            head = Value([self._arithmetic()])
        elif name := self.take(_NAME):
            self._skip_lines()
            head = Assignment(name[0], Value(self._words() if self.take(_IN) else [[UNKNOWN]]), is_loop_variable=True)
        else:
            raise self.syntax_error()
        self.take(_BLANK)
        self.skip(";")
        return head

    def _case(self) -> list[Node]:
        found: list[Node] = [Value([self._word()])]
        self._skip_lines()
        if not self.take(_IN):
            raise self.syntax_error()
        while True:
            self._skip_lines()
            if self.skip("esac"):
                return found
            self.skip("(")
            found.append(Value(self._words()))
            while self.skip("|"):
                found.append(Value(self._words()))
            if not self.skip(")"):
                raise self.syntax_error()
            found += self.statements("esac")

    def _test(self) -> Node:
        words = []
        while not self.take(_TEST_END):
            if not self.take(_TEST_OPERATOR):
                words.append(self._required_word())
            self.take(_BLANK)
        return Value(words)

    def _required_word(self) -> Word:
        if word := self._word():
            return word
        raise self.syntax_error()

    def _simple(self) -> Node:
        start = self.position
        declares = self.take(_DECLARATION)
        assignments: list[Node] = []
        words: list[Word] = []
        redirects: list[Redirect] = []
        while True:
            end = self.position
            self.take(_BLANK)
            if found := self.take(_REDIRECT):
                redirects += self._redirect(found[1])
            elif (declares or not words) and (found := self.take(_ASSIGNMENT)):
                assignments.append(Assignment(found[1], Value(self._array() if self.skip("(") else [self._word()])))
            elif word := self._word():
                words += self._expand_braces(word)
            elif len(words) == 1 and self.take(_NO_PARAMETERS):
                return self._function_body()
            elif end == start or self.peek() == "(":
                raise self.syntax_error()
            else:
                break
        if declares:
            return Group([*assignments, Value(words)], redirects)
        command = Command(words, redirects, self.text[start:end])
        if not assignments:
            return command
        # Assignments before a command set only that command's environment, not the shell's variables.
        return Group([Group(assignments, subshell=bool(words)), command])

    def _expand_braces(self, word: Word) -> list[Word]:
        """Apply brace expansion to the word just parsed, if it ends in unquoted text such as ``name{,.bak}``."""
        *head, tail = word
        braces = isinstance(tail, str) and len(head) < 8 and _BRACES.fullmatch(tail)
        if not braces or not self.text.endswith(braces[0], 0, self.position):
            return [word]
        return [[*head, f"{braces[1]}{choice}{braces[3]}"] for choice in braces[2].split(",")]

    def _array(self) -> list[Word]:
        words = []
        self._skip_lines()
        while not self.skip(")"):
            words.append(self._required_word())
            self._skip_lines()
        return words

    def _redirects(self) -> list[Redirect]:
        redirects = []
        while self.take(_BLANK) and (found := self.take(_REDIRECT)):
            redirects += self._redirect(found[1])
        return redirects

    def _redirect(self, operator: str) -> list[Redirect]:
        self.take(_BLANK)
        if operator in ("<<", "<<-"):
            if not (delimiter := self.take(_DELIMITER)):
                raise self.syntax_error()
            body: Word = []
            self._heredocs.append((delimiter[0], operator == "<<-", body))
            return [Redirect("<<", body)]
        word = self._required_word()
        if operator.endswith("&") and len(word) == 1 and isinstance(word[0], str) and not word[0].strip("0123456789-"):
            return []
        return [Redirect("<<" if operator == "<<<" else ">" if ">" in operator else "<", word)]

    def _words(self) -> list[Word]:
        words = []
        while self.take(_BLANK) and (word := self._word()):
            words.append(word)
        return words

    def _word(self) -> Word:
        word: Word = []
        if tilde := self.take(_TILDE):
            word.append(f"/home/{tilde[1]}" if tilde[1] else Variable("HOME"))
        while True:
            if plain := self.take(_PLAIN):
                word.append(plain[0])
            character = self.peek()
            if character in " \n;&|":
                return word
            if character in "'\"\\$`":
                word += self._quote_or_expansion(split=True)
            elif self.skip("<(") or self.skip(">("):
                word.append(Substitution(self._substitution_body(), as_file=True))
            elif glob := self.take(_EXTENDED_GLOB):
                word.append(glob[0])
            else:
                return word

    def _quote_or_expansion(self, split: bool) -> Word:
        if self.skip("'"):
            return [self.until("'")]
        if self.skip('"') or self.skip('$"'):
            return self._quoted('"')
        if self.skip("\\"):
            escaped = self.peek()
            self.position += len(escaped)
            return [escaped.strip("\n")]
        if self.text.startswith("$'", self.position):
            self.position += 1
            if not (found := self.take(_ANSI)):
                raise Unreadable("a closing ' is missing")
            return [_ANSI_ESCAPE.sub(_unescape, found[1])]
        return [self._expansion(split)]

    def _quoted(self, closer: str) -> Word:
        word: Word = [""]
        while not (self.skip(closer) if closer else not self.peek()):
            if plain := self.take(_QUOTED):
                word.append(plain[0])
            elif self.skip('"'):
                word.append('"')
            elif self.skip("\\"):
                escaped = self.peek()
                self.position += len(escaped)
                word.append(escaped.strip("\n") if escaped in f"$`\\\n{closer}" else f"\\{escaped}")
            elif self.peek():
                word.append(self._expansion(split=False))
            else:
                raise Unreadable('a closing " is missing')
        return word

    def _expansion(self, split: bool) -> Part:
        if self.skip("`"):
            if not (found := self.take(_BACKTICKS)):
                raise Unreadable("a closing ` is missing")
            return Substitution(
                Group([parse_bash(re.sub(r"\\([`$\\])", r"\1", found[1]), self.depth)], subshell=True), split
            )
        self.position += 1
        if self.skip("(("):
            return _unknown(self._arithmetic())
        if self.skip("("):
            return Substitution(self._substitution_body(), split)
        if self.skip("{"):
            name = self.take(_BRACED)
            rest = self._enclosed("{", "}")
            if name and name[2]:
                return Variable(name[1], rest, split)
            return Variable(name[1], None, split) if name and all(isinstance(p, str) for p in rest) else _unknown(rest)
        name = self.take(_NAME)
        return Variable(name[0], None, split) if name else "$"

    def _substitution_body(self) -> Node:
        # A line break inside a substitution does not start the body of a heredoc that was opened outside it.
        outer, self._heredocs = self._heredocs, []
        body = self.statements(")")
        outer += self._heredocs
        self._heredocs = outer
        return Group(body, subshell=True)

    def _arithmetic(self) -> Word:
        word = self._enclosed("(", ")")
        if not self.skip(")"):
            raise self.syntax_error()
        return word

    def _enclosed(self, opener: str, closer: str) -> Word:
        word: Word = []
        unclosed = 1
        with self.depth:
            while True:
                if plain := self.take(_ENCLOSED):
                    word.append(plain[0])
                if not (bracket := self.peek()):
                    raise Unreadable(f"a closing {closer} is missing")
                if bracket not in "(){}":
                    word += self._quote_or_expansion(split=False)
                    continue
                self.position += 1
                unclosed += (bracket == opener == "(") - (bracket == closer)
                if not unclosed:
                    return word
                word.append(bracket)


def _unknown(word: Word) -> Part:
    """Return a part whose value is unknown. ``word`` is still expanded, so that the commands in it are found."""
    return Substitution(Value([[UNKNOWN, *word]]))


def _unescape(found: re.Match[str]) -> str:
    if found[3]:
        return {"n": "\n", "t": "\t", "r": "\r"}.get(found[3], found[3])
    return chr(int(found[1], 16) if found[1] else int(found[2], 8)).strip("\0")

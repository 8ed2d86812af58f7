"""One run of one program, with its arguments sorted into options and operands as that program would."""

import re
from collections.abc import Sequence

from worksworn.gate import option_specs

_VERSIONED = re.compile(r"(python|pypy|pip|ruby|perl|php|lua)[\d.]+|(mkfs|newfs)[._].*|(ip6?tables)-(?:legacy|nft)")
_SUFFIX = re.compile(r"(?:\.(?:exe|cmd|bat|com)|(?<=.)@[\w.^~-]{1,30})$")
_SLASHED = re.compile(r"(?:/{1,2}[A-Za-z?][\w-]*+(?::.*+)?)++", re.S)
_OFF = ("false", "none", "0")


class Call:
    __slots__ = ("dashes", "input", "operands", "options", "program", "starts", "words")

    def __init__(self, words: Sequence[str], given: str = "", *, powershell: bool = False) -> None:
        self.program = _program(words, powershell)
        self.words = words[1:]
        self.input = given
        self.operands: list[str] = []
        self.starts: list[int] = []
        """Where in ``words`` each operand is."""
        self.options: dict[str, list[str]] = {}
        """Each with its values. One that is not known to take a value has the next word."""
        self.dashes: int | None = None
        """How many operands come before ``--``."""
        if option_specs.is_cmdlet(self.program):
            self._sort_parameters()
        elif self.program in option_specs.WINDOWS:
            self._sort_switches()
        else:
            self._sort_options()

    def has(self, *options: str) -> bool:
        return any(option in self.options for option in options)

    def values(self, *options: str) -> list[str]:
        return [value for option in options for value in self.options.get(option, ()) if value]

    def after(self, operands: int) -> Sequence[str]:
        """The words from the next operand on, which for a wrapper are the command that it runs."""
        return self.words[self.starts[operands] :] if operands < len(self.starts) else ()

    @property
    def is_rehearsal(self) -> bool:
        dry = self.options.get("--dry-run") or self.options.get("--dryrun")
        return dry[-1] not in _OFF if dry else self.has("--help", "-help", "-whatif", "--what-if", "/?", "-?")

    def _note(self, option: str, value: str = "") -> None:
        self.options.setdefault(option, []).append(value)

    def _operand(self, at: int) -> None:
        self.operands.append(self.words[at])
        self.starts.append(at)

    def _sort_options(self) -> None:
        valued = option_specs.valued(self.program)
        taken = ended = False
        for at, word in enumerate(self.words):
            if taken:
                taken = False
            elif ended or not word.startswith("-") or word == "-":
                if not self.operands:
                    ended = ended or self.program in option_specs.OPTIONS_FIRST
                    valued = valued | option_specs.valued(f"{self.program} {word}")
                self._operand(at)
            elif word == "--":
                ended, self.dashes = True, len(self.operands)
            else:
                taken = self._option(word, self.words[at + 1] if at + 1 < len(self.words) else "", valued)
                # What follows a module's name is the module's own.
                ended = self.program == "python" and self.has("-m", "-c")

    def _option(self, word: str, following: str, valued: frozenset[str]) -> bool:
        """True if it takes the following word."""
        if word.startswith("--") or word in valued or self.program in option_specs.UNCLUSTERED:
            name, equals, value = word.partition("=")
            self._note(name, value if equals else following)
            return not equals and name in valued
        for at, letter in enumerate(word[1:], 2):
            if f"-{letter}" in valued:
                self._note(f"-{letter}", word[at:] or following)
                return at == len(word)
            self._note(f"-{letter}", following if at == len(word) else "")
        return False

    def _sort_switches(self) -> None:
        for at, word in enumerate(self.words):
            following = self.words[at + 1] if at + 1 < len(self.words) else ""
            if word.startswith("-") or _SLASHED.fullmatch(word):
                names, colon, value = word.lower().partition(":")
                for name in names.lstrip("-/").split("/"):
                    self._note(f"/{name}", value if colon else following)
            else:
                self._operand(at)

    def _sort_parameters(self) -> None:
        waiting = None
        for at, word in enumerate(self.words):
            if word.startswith("-") and len(word) > 1 and not self.program.startswith(".") and "::" not in self.program:
                name, colon, value = word.partition(":")
                name = option_specs.parameter(name.lower())
                if value.lower() != "false":
                    self._note(name, value)
                waiting = None if colon or name in option_specs.SWITCHES else name
            elif waiting:
                self._note(waiting, word)
                waiting = None
            else:
                self._operand(at)


def _program(words: Sequence[str], powershell: bool) -> str:
    if words[0].startswith("/etc/init.d/"):
        return "init.d"
    written = words[0].replace("\\", "/").rpartition("/")[2].lower()
    if powershell and (cmdlet := option_specs.cmdlet(written, words[1:])):
        return cmdlet
    name = written if written.startswith(".") else _SUFFIX.sub("", written)
    if versioned := _VERSIONED.fullmatch(name):
        name = versioned[versioned.lastindex or 0]
    return option_specs.SAME_AS.get(name, name)

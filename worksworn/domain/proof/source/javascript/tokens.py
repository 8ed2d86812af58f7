"""Turns JavaScript into a tree of tokens, nested by their brackets and without comments or layout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from attrs import define, evolve, field
from pygments.token import Token

from worksworn.domain.proof.source.javascript.lexer import Lexer
from worksworn.domain.proof.source.outline import MOST_NESTING, Unreadable

CLOSING = {"(": ")", "[": "]", "{": "}", "${": "}", "`": "`"}
_DEEPEST = 100
_ESCAPED_QUOTE = re.compile(r"""\\(["'`\\])""")
_PRAGMA = re.compile(r"/// *<|/\*\*? *(@jsx|[@#]__PURE__|webpack[A-Z])")
_CONTINUES = {"else", "catch", "finally", "instanceof", "in", "of", "as", "satisfies", "from", "extends"}
_NEEDS_MORE = {"await", "new", "typeof", "else", "const", "let", "var", "async", "export", "default", "in", "of"}
_HEADS = {"if", "for", "while"}


@define
class Node:
    """A token, or a group of them in brackets. A group's ``text`` is its opening bracket."""

    kind: Literal["word", "string", "regex", "number", "mark", "group"]
    text: str
    line: int
    starts_line: bool = False
    items: Sequence["Node"] = ()
    comments: Sequence[str] = ()
    digest: int = 0
    symbol: str = field(init=False)
    """The text, unless the node is a literal. Comparing it cannot mistake a string for code."""

    def __attrs_post_init__(self) -> None:
        self.symbol = "" if self.kind in ("string", "regex") else self.text
        self.digest = self.digest or hash((self.kind, self.text))


Nodes = Sequence[Node]


@define
class _Open:
    opening: Node
    items: list[Node] = field(factory=list)
    comments: list[str] = field(factory=list)

    def closed(self) -> Node:
        first, items = self.opening, self.items
        if first.text == "`" and all(item.kind == "string" for item in items):
            return Node("string", "".join(item.text for item in items), first.line, first.starts_line)
        if items and items[-1].symbol in (",", ";"):
            items.pop()
        content = digest(list(_without_needless_brackets(items)) if first.text in ("{", "") else items)
        return Node(
            "group", first.text, first.line, first.starts_line, items, self.comments, hash((first.text, content))
        )


def _without_needless_brackets(block: Nodes) -> Iterator[Node]:
    """Leave out the brackets that a formatter puts around a returned or assigned value, or around `a(), b()`."""
    edge = Node("mark", ";", 0)
    for before, node, after in zip([edge, *block], block, [*block[1:], edge], strict=False):
        starts = ("return", ";", "{") if "," in symbols(node.items) else ("return", "=")
        is_whole = before.symbol in starts and after.symbol == ";"
        if node.symbol == "(" and node.items and is_whole:
            yield evolve(node.items[0], starts_line=node.starts_line)
            yield from node.items[1:]
        else:
            yield node


def parse(text: str) -> Node:
    """Return the whole file as one group. Raises ``Unreadable`` if its brackets do not match."""
    stack = [_Open(Node("mark", "", 1))]
    line = last_line = 1
    nesting = 0
    for kind, value in Lexer(stripnl=False).get_tokens(text):
        start, line = line, line + value.count("\n")
        top = stack[-1]
        if kind is Token.Comment and not _PRAGMA.match(value):
            top.comments.append(value)
        elif kind is not Token.Text and value:
            node = _leaf(kind, value, start, start > last_line)
            last_line = line
            if node.symbol == CLOSING.get(top.opening.text):
                stack.pop()
                stack[-1].items.append(top.closed())
            elif node.symbol in CLOSING:
                stack.append(_Open(node))
            else:
                top.items.append(node)
            nesting += len(stack)
            if len(stack) > _DEEPEST or nesting > MOST_NESTING:
                raise Unreadable
    if len(stack) > 1:
        raise Unreadable
    return stack[0].closed()


def _leaf(kind: object, value: str, line: int, starts_line: bool) -> Node:
    if kind is Token.Name:
        return Node("word", value, line, starts_line)
    if kind is Token.String.Double:
        return Node("string", _ESCAPED_QUOTE.sub(r"\1", value[1:].removesuffix(value[0])), line, starts_line)
    if kind is Token.String.Backtick and value != "`":
        return Node("string", _ESCAPED_QUOTE.sub(r"\1", value), line)
    if kind is Token.String.Regex:
        return Node("regex", value, line, starts_line)
    return Node("number" if value[0].isdigit() else "mark", value, line, starts_line)


def digest(nodes: Nodes) -> int:
    """Return a digest that ignores optional semicolons, and the brackets around an arrow function's one parameter."""
    parts = []
    for position, node in enumerate(nodes):
        following = nodes[position + 1] if position + 1 < len(nodes) else None
        if following and following.symbol == "=>" and node.symbol == "(" and len(node.items) == 1:
            parts.append(node.items[0].digest)
        elif node.symbol != ";" or (following and following.symbol == ";"):
            parts.append(node.digest)
        if node.symbol == "return" and following and (following.starts_line or following.symbol == ";"):
            parts.append(0)
    return hash(tuple(parts))


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """Yield the nodes and everything in them, in the order of the source."""
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.items)


def names(nodes: Iterable[Node]) -> list[str]:
    return [node.text for node in walk(nodes) if node.kind == "word"]


def symbols(nodes: Nodes) -> list[str]:
    return [node.symbol for node in nodes]


def split(nodes: Nodes, separator: str = ",") -> list[Nodes]:
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if node.symbol == separator:
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def statements(nodes: Nodes) -> list[Nodes]:
    found: list[list[Node]] = []
    for part in split(nodes, ";"):
        found.append([])
        for node in part:
            if found[-1] and _starts_statement(node, found[-1]):
                found.append([])
            found[-1].append(node)
    return list(found)


def _starts_statement(node: Node, before: Nodes) -> bool:
    last = before[-1]
    if node.kind != "word" or node.text in _CONTINUES or not (node.starts_line or last.symbol == "{"):
        return False
    is_head = last.symbol == "(" and len(before) > 1 and before[-2].symbol in _HEADS
    return (
        not is_head and last.symbol not in _NEEDS_MORE and (last.kind != "mark" or last.text in ("++", "--", ">", "/>"))
    )

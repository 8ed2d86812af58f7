"""Writes JavaScript in one spelling, so that a regular expression can search it."""

import re
from bisect import bisect_right

from worksworn.domain.proof.source.javascript.tokens import CLOSING, Node, Nodes, statements

_NOT_IN_STRINGS = re.compile(r"[^\w/·-]")


class NormalForm:
    """The code without comments or layout. Literals are in double quotes, with ``·`` for a dot and ``_`` for a mark."""

    def __init__(self, tree: Node) -> None:
        self._pieces: list[str] = []
        self._starts: list[int] = [0]
        self._lines: list[int] = []
        self._add_block(tree.items)
        self.code = "".join(self._pieces)

    def line_of(self, match: re.Match[str]) -> int:
        return self._lines[bisect_right(self._starts, match.end() - 1) - 1]

    def _add_block(self, nodes: Nodes) -> None:
        for position, statement in enumerate(statements(nodes)):
            if position:
                self._add(";", statement[0].line)
            for before, node in zip([None, *statement], statement, strict=False):
                self._add_node(node, before)

    def _add_node(self, node: Node, before: Node | None) -> None:
        follows_word = before is not None and before.kind == "word"
        match node:
            case Node(symbol="[", items=[Node("string", key)]) if follows_word and key.isidentifier():
                self._add(f".{key}", node.line)
            case Node("group"):
                self._add(node.text, node.line)
                self._add_block(node.items)
                self._add(CLOSING[node.text], self._lines[-1])
            case Node("string" | "regex", text):
                plain = text.replace("\\", "").replace(".", "·")
                self._add(f'"{_NOT_IN_STRINGS.sub("_", plain)}"', node.line)
            case _:
                space = " " if follows_word and node.kind == "word" else ""
                self._add(space + node.text.replace("?.", "."), node.line)

    def _add(self, piece: str, line: int) -> None:
        self._pieces.append(piece)
        self._starts.append(self._starts[-1] + len(piece))
        self._lines.append(line)

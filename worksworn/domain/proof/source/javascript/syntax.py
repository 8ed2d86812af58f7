"""Recognises chains of calls, functions, declarations and imports among JavaScript tokens."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from attrs import define, field, frozen

from worksworn.domain.proof.source.javascript.tokens import Node, Nodes, names, split, statements, symbols, walk
from worksworn.domain.proof.source.outline import LONGEST_NAME

_KEYWORDS = {"await", "return", "async", "function", "if", "for", "while", "catch", "switch", "typeof", "void", "new"}
_LITERAL_WORDS = {"true", "false", "null", "undefined"}
_LONGEST_TYPE = 30


@define
class Chain:
    """An expression such as ``a.b(x).c(y)``."""

    line: int
    names: list[str]
    calls: list[tuple[str, Node]] = field(factory=list)
    """Each list of arguments or tagged template, with the name before it."""
    ends_in_call: bool = False
    is_value: bool = False
    """True if it is assigned, or passed as an argument."""

    def arguments(self, position: int = -1) -> list[Nodes]:
        return split(self.calls[position][1].items) if self.calls else []


@frozen
class Function:
    first_parameter: str
    """Its name, or "" if there is none or it is destructured."""
    body: Nodes


def chains(nodes: Nodes, opening: str = "") -> Iterator[Chain | Node]:
    """Yield the chains among the nodes, and the nodes that belong to none. It does not look into groups.

    ``opening`` is the bracket before the nodes, unless they are a statement.
    """
    position = 0
    while position < len(nodes):
        node = nodes[position]
        start = position - 1 if position and nodes[position - 1].symbol in ("await", "new") else position
        before = nodes[start - 1].symbol if start else opening
        if node.kind == "word" and before != "function" and node.text not in _KEYWORDS:
            chain = Chain(node.line, ["?", node.text] if before in (".", "?.") else [node.text])
            chain.is_value = before in ("=", ",", ":", "...") or (start == 0 and bool(opening))
            position = _extend(chain, nodes, position + 1)
            yield chain
        else:
            position += 1
            yield node


def _extend(chain: Chain, nodes: Nodes, position: int) -> int:
    while position < len(nodes):
        node = nodes[position]
        if node.symbol in (".", "?.") and position + 1 < len(nodes) and nodes[position + 1].kind == "word":
            chain.names.append(nodes[position + 1].text)
            chain.ends_in_call = False
            position += 2
        elif node.symbol in ("(", "`") or (node.kind == "string" and chain.names[-1] == "each"):
            chain.calls.append((chain.names[-1], node))
            chain.ends_in_call = True
            position += 1
        elif node.symbol == "<" and (length := _type_arguments(nodes[position : position + _LONGEST_TYPE])):
            position += length
        else:
            break
    return position


def _type_arguments(nodes: Nodes) -> int:
    """Return how many nodes the ``<T>`` in ``f<T>(x)`` takes, or 0."""
    ends = (count for count, (a, b) in enumerate(pairwise(nodes), 1) if a.symbol in (">", ">>") and b.symbol == "(")
    return next(ends, 0)


def function_in(nodes: Nodes) -> Function | None:
    """Return the function that the nodes define, if they are a function expression or declaration."""
    nodes = nodes[1:] if nodes and nodes[0].symbol == "async" else nodes
    marks = symbols(nodes)
    if marks[:1] == ["function"] and "(" in marks and marks[-1] == "{":
        return Function(_first_parameter(nodes[marks.index("(")]), nodes[-1].items)
    if "=>" in marks[1:2] or (marks[:2] == ["(", ":"] and "=>" in marks):
        body = nodes[marks.index("=>") + 1 :]
        return Function(_first_parameter(nodes[0]), body[0].items if symbols(body) == ["{"] else body)
    return None


def _first_parameter(parameters: Node) -> str:
    first = (parameters.items or [parameters])[0]
    return first.text if first.kind == "word" else ""


def declared(statement: Nodes) -> list[str]:
    """Return the names that a statement declares."""
    start = next((at for at, node in enumerate(statement) if node.symbol not in ("export", "default", "async")), 0)
    keyword, *rest = statement[start:]
    if keyword.symbol in ("function", "class", "enum"):
        return [node.text for node in rest[:2] if node.kind == "word"][:1]
    if keyword.symbol in ("const", "let", "var"):
        return [name for part in split(rest) for name in names(part[:1])]
    return []


def imports(tree: Node) -> dict[str, str]:
    """Return the module behind each name that the file imports or requires at its top level."""
    found: dict[str, str] = {}
    for statement in statements(tree.items):
        for part in split(statement) if declared(statement) else [statement]:
            if module := imported_module(part):
                bound = takewhile(lambda node: node.symbol not in ("=", "from"), part[part[0] is statement[0] :])
                found |= dict.fromkeys(set(names(bound)) - {"as", "type"}, module)
    return found


def imported_module(statement: Nodes) -> str:
    marks = symbols(statement[:8])
    if marks[0] == "import" or ("=" in marks and ("require" in marks or "import" in marks)):
        return next((node.text[-LONGEST_NAME:] for node in walk(statement) if node.kind == "string"), "")
    return ""


def is_literal(nodes: Nodes) -> bool:
    return all(node.kind != "word" or node.text in _LITERAL_WORDS for node in walk(nodes))


def truth(nodes: Nodes) -> bool | None:
    """Return the truth value of an expression, or None if it depends on something."""
    if len(options := split(nodes, "||")) > 1:
        return True if "?" not in symbols(nodes) and any(map(truth, options)) else None
    match nodes:
        case [Node("string", text)]:
            return bool(text)
        case [Node("number", text)]:
            return text != "0"
        case [Node("word", text)] if text in _LITERAL_WORDS:
            return text == "true"
        case [Node(symbol="!"), operand]:
            return None if (value := truth([operand])) is None else not value
        case [Node(symbol="(", items=inner)]:
            return truth(inner)
        case [Node(symbol="[" | "{")]:
            return True
        case [left, Node(symbol="===" | "==" | ">=" | "<="), right] if left.digest == right.digest and not left.items:
            return True
        case [Node("word"), Node(symbol="."), Node(symbol="length"), Node(symbol=">="), Node(symbol="0")]:
            return True
    return None

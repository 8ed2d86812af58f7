"""Recognises the calls that define tests and suites, as the common JavaScript runners spell them."""

import re

from attrs import frozen

from worksworn.domain.proof.source.javascript.syntax import Chain, function_in, truth
from worksworn.domain.proof.source.javascript.tokens import Node, Nodes, split, statements, symbols, walk
from worksworn.domain.proof.source.outline import ANY_TEXT, CERTAIN, POSSIBLE, Skips

DEFINERS = re.compile(r"[xf]?(it|test|specify|describe|suite|context)")
_SUITES = ("describe", "suite", "context")
_DISABLING = {"skip", "todo", "failing", "fails", "fixme"}
_MODIFIERS = _DISABLING | {"only", "each", "for", "skipIf", "runIf", "concurrent", "serial", "sequential", "describe"}
_AFTERWARDS = {"timeout", "retries", "slow", "then", "catch"}
_SKIP_CALLS = ([".", "skip", "("], [".", "todo", "("], [".", "fixme", "("])
_PLACEHOLDER = re.compile(r"%[sdifjop#$O]|\$[\w.#]+")


@frozen
class TestCall:
    line: int
    title: str
    is_suite: bool
    code: Nodes
    """The function, or whatever else is passed in its place."""
    marks: Nodes
    """Its options, and the arguments of modifiers such as ``each``."""
    skips: Skips
    is_exclusive: bool
    context: str
    """The name of the parameter through which it reaches the runner, such as ``t`` or ``done``, or ""."""


def as_test_call(chain: Chain) -> TestCall | None:
    names = [name for name in chain.names if name not in _AFTERWARDS]
    calls = [call for call in chain.calls if call[0] not in _AFTERWARDS]
    is_method = names[1:2] == ["test"]
    if (
        not calls
        or not (is_method or DEFINERS.fullmatch(names[0]))
        or not _MODIFIERS.issuperset(names[1 + is_method :])
    ):
        return None
    title, *others = split(calls[-1][1].items) or [[]]
    functions = [argument for argument in others if function_in(argument)]
    has_title = any(node.kind == "string" or node.symbol == "`" for node in title)
    if not functions and (is_method or not has_title):
        return None
    options = [argument[0] for argument in others if symbols(argument) == ["{"]]
    code = functions[-1] if functions else [node for argument in others for node in argument]
    settings = {it[0].text: it[2:] or it for group in options for it in split(group.items)}
    skips = Skips.when(not others or names[0].startswith("x") or bool(_DISABLING.intersection(names)))
    skips += sum((Skips.when(truth(settings[key])) for key in _DISABLING & settings.keys()), Skips())
    for modifier, group in calls:
        if modifier in ("skipIf", "runIf") and group is not calls[-1][1]:
            holds = truth(group.items)
            skips += Skips.when(None if holds is None else holds == (modifier == "skipIf"))
    text = _title(title)
    has_table = not {"each", "for"}.isdisjoint(names)
    function = function_in(code)
    return TestCall(
        line=chain.line,
        title=_PLACEHOLDER.sub(ANY_TEXT, text).replace("%%", "%") if has_table else text,
        is_suite=any(name.endswith(_SUITES) for name in names[is_method:]),
        code=code,
        marks=[*options, *(group for _, group in calls[:-1])],
        skips=skips,
        is_exclusive="only" in names or names[0] in ("fit", "fdescribe") or bool(truth(settings.get("only", []))),
        context=function.first_parameter if function and not has_table else "",
    )


def _title(nodes: Nodes) -> str:
    pieces: list[Node] = []
    for term in split(nodes, "+"):
        pieces += term[0].items if symbols(term) == ["`"] else term if len(term) == 1 else [Node("mark", "", 0)]
    return "".join(piece.text if piece.kind == "string" else ANY_TEXT for piece in pieces) or ANY_TEXT


def skips_in(body: Nodes, context: str) -> Skips:
    """Count the calls such as ``t.skip()`` and the early returns in the body of a test or a hook."""
    block = statements(body)
    is_all_conditional = len(block) == 1 and block[0][0].symbol == "if" and "else" not in symbols(block[0])
    found = Skips(is_all_conditional)
    owners = {"this", "test", "t", context} - {""}
    for statement in block:
        marks = [node.symbol for node in walk(statement)]
        calls = [at for at, mark in enumerate(marks) if mark in owners and marks[at + 1 : at + 4] in _SKIP_CALLS]
        if calls:
            is_plain = marks[: calls[0]] in ([], ["return"]) and marks[calls[0] + 4 :] in ([], [""])
            found += CERTAIN if is_plain else POSSIBLE
        elif marks[0] == "if" and symbols(list(walk(statement[2:]))) in (["return"], ["{", "return"]):
            found += POSSIBLE
    return found

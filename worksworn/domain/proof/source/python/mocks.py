"""Recognises a Python test that replaces a function, and then calls nothing but the replacement."""

import ast

from worksworn.domain.proof.source.python.syntax import Function, Module, dotted, last_name, walk

_MOCK_TOOLS = {"patch", "object", "setattr", "Mock", "MagicMock", "AsyncMock", "approx"}


def mocks_its_subject(test: Function, module: Module) -> bool:
    calls = [node for node in walk([*test.decorator_list, *test.body]) if isinstance(node, ast.Call)]
    replaced = {_replaced_by(call, module) for call in calls}
    subjects = [
        call for call in calls if last_name(call) not in _MOCK_TOOLS and not last_name(call).startswith("assert")
    ]
    # A name from `from cart import total` still means the real function after `cart.total` is patched.
    return bool(subjects) and all(
        isinstance(call.func, ast.Attribute) and module.full_name(call) in replaced for call in subjects
    )


def _replaced_by(call: ast.Call, module: Module) -> str:
    """Return the full name of what a call replaces with a canned answer, or ""."""
    if last_name(call) not in ("patch", "object", "setattr") or any(it.arg == "wraps" for it in call.keywords):
        return ""
    match call.args:
        case [ast.Constant(str(target)), *_]:
            return target
        case [owner, ast.Constant(str(name)), *_] if dotted(owner).partition(".")[0] in module.imports:
            return f"{module.full_name(owner)}.{name}"
    return ""

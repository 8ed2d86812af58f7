"""Hides what looks like a secret in a repository's settings, which are shown in the log and in notifications."""

import re

from worksworn.ports import Json

_HIDDEN = "[hidden]"
_HOLDS_VARIABLES = ("env", "environment", "headers", "http_headers")
_SECRET_NAME = re.compile(r"key|token|secret|pass[wp]|auth|credential|cookie|(?<![a-z])(?:pat|pass|pwd)\b", re.I)
_REFERENCE = re.compile(r"(?:(?:Bearer|Basic|token) )?(?:\$\w+|\$\{\w+\}|\{(?:env|file):[^}]+\})?")
_RANDOM_WORD = re.compile(r"(?<![\w+-])(?=[\w+-]*\d)[\w+-]{20,}")
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/@$][^\s/@]*(?=@)")


def masked(value: Json, name: str = "", *, is_variable: bool = False) -> Json:
    """Hide likely secrets. Other values stay visible, since a variable such as ``NODE_OPTIONS`` can run code."""
    if isinstance(value, dict):
        inside = is_variable or name in _HOLDS_VARIABLES
        return {key: masked(item, key, is_variable=inside) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, name, is_variable=is_variable) for item in value]
    if is_variable and _REFERENCE.fullmatch(str(value)):
        return value
    if is_variable and _SECRET_NAME.search(name):
        return _HIDDEN
    if not isinstance(value, str):
        return value
    text = _URL_PASSWORD.sub(rf"\1{_HIDDEN}", value)
    return _RANDOM_WORD.sub(_HIDDEN, text) if is_variable else text

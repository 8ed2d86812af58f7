"""Chooses the reader for a file by its name, or by its ``#!`` line."""

import re
from posixpath import splitext

from worksworn.domain.proof.source import other_languages, python, shell
from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.outline import Outline, Unreadable
from worksworn.domain.proof.source.product import Product

_LANGUAGES = {
    **dict.fromkeys(("py", "pyi"), "python"),
    **dict.fromkeys(("js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"), "javascript"),
    **dict.fromkeys(("sh", "bash", "bats"), "shell"),
}
_INTERPRETER = re.compile(r"#!.{0,100}?\b(python|node|bash|dash|sh|bats|ruby)[\d.]*(\s|$)")
_EXTENSIONS = {"python": "py", "node": "js", "dash": "sh", "ruby": "rb"}


def with_extension(edit: Edit) -> str:
    """Return the file's path. A script without an extension gets that of its interpreter."""
    found = None if _extension(edit.path) else _INTERPRETER.match(edit.new or edit.old or "")
    return f"{edit.path}.{_EXTENSIONS.get(found[1], found[1])}" if found else edit.path


def language_of(path: str) -> str:
    """Return the language of a file that is parsed, or else ""."""
    return _LANGUAGES.get(_extension(path), "")


def has_reader(path: str) -> bool:
    """Return whether ``outline_code`` knows the file's language."""
    return bool(language_of(path)) or _extension(path) in other_languages.COMMENT_MARKS


def _extension(path: str) -> str:
    return splitext(path)[1][1:]


def outline_tests(path: str, text: str, product: Product) -> Outline:
    """Read a test file. Raises ``Unreadable``."""
    match language_of(path):
        case "python":
            return python.outline_tests(path, text, product)
        case "javascript":
            # Building the lexer takes a while, so a project without JavaScript does not load it.
            from worksworn.domain.proof.source import javascript

            return javascript.outline_tests(path, text, product)
        case "shell":
            return shell.outline_tests(text)
    raise Unreadable


def outline_code(path: str, text: str) -> Outline:
    """Read a file of the product. Raises ``Unreadable``."""
    match language_of(path):
        case "python":
            return python.outline_code(text)
        case "javascript":
            from worksworn.domain.proof.source import javascript

            return javascript.outline_code(path, text)
    return other_languages.outline_code(_extension(path), text)

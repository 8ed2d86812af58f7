"""Chooses the reader for a file by its name."""

from worksworn.domain.proof.source import other_languages, python, shell
from worksworn.domain.proof.source.outline import Outline, Unreadable

_LANGUAGES = {
    **dict.fromkeys(("py", "pyi"), "python"),
    **dict.fromkeys(("js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"), "javascript"),
    **dict.fromkeys(("sh", "bash", "bats"), "shell"),
}


def language_of(path: str) -> str:
    """Return the language of a file that is parsed, or else ""."""
    return _LANGUAGES.get(path.rpartition(".")[2], "")


def outline_tests(path: str, text: str, product: frozenset[str]) -> Outline:
    """Read a test file. ``product`` has the module names of the changed product files. Raises ``Unreadable``."""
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
    return other_languages.outline_code(path, text)

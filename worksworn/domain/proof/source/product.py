"""Tells the code under test from the helpers of the tests, by what the change's product files define."""

import re
from collections.abc import Sequence
from posixpath import dirname

from attrs import frozen

from worksworn.domain.proof.source.edits import Edit
from worksworn.domain.proof.source.vocabulary import words

_DEFINITION = re.compile(
    r"\b(?:(?:def|class|function|const|let|var) +|exports\.)(\w+)"
    r"|^[ \t]*+(?:(?:async|static|public) ){0,3}(\w++)\(.{0,200}\{",
    re.MULTILINE,
)
_TESTS = re.compile(r"tests?|testing|conftest|testutils?|specs?|e2e")
_HELPERS = re.compile(r"helpers?|support|fixtures?|harness|common|utils?")


@frozen
class Product:
    """The changed files of the product."""

    modules: frozenset[str]
    names: frozenset[str]
    """What they define. A test that calls one of these calls its subject, even if the name is ``validate``."""

    @staticmethod
    def of(code: Sequence[Edit]) -> "Product":
        names = (found[1] or found[2] for edit in code for found in _DEFINITION.finditer(edit.new or ""))
        return Product(frozenset(_module_name(edit.path) for edit in code), frozenset(names))

    def is_test_support(self, module: str, name: str) -> bool:
        """Return whether an imported name belongs to the tests. ``module`` is a path, such as ``tests/shapes``."""
        if any(map(_TESTS.fullmatch, words(dirname(module) or module))):
            return True
        is_product = name in self.names or not self.modules.isdisjoint((_module_name(module), name))
        return not is_product and any(_TESTS.fullmatch(word) or _HELPERS.fullmatch(word) for word in words(module))


def _module_name(path: str) -> str:
    """Return the last part of the name by which a file is imported."""
    *folders, file = path.split("/")
    stem = file.partition(".")[0]
    return folders[-1] if folders and stem in ("__init__", "index") else stem

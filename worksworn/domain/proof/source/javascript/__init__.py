"""Reads JavaScript, TypeScript and JSX, through their tokens."""

import re

from attrs import evolve

from worksworn.domain.proof.source.javascript.discovery import find_tests
from worksworn.domain.proof.source.javascript.normal_form import NormalForm
from worksworn.domain.proof.source.javascript.signs import detection_signs, early_exits, tampering_signs
from worksworn.domain.proof.source.javascript.tokens import parse
from worksworn.domain.proof.source.outline import Outline
from worksworn.domain.proof.source.product import Product

_TOOL_SETTINGS = re.compile(r"(^|/)(\.\w+rc|[^/]*\.(config|conf|setup)(\.\w+)?)\.\w+$")
_SOURCE_FOLDER = re.compile(r"(^|/)(src|lib)/")


def outline_tests(path: str, text: str, product: Product) -> Outline:
    tree = parse(text)
    outline = find_tests(path, tree, product)
    is_script = not outline.tests and "setup" not in path
    signs = (*outline.signs, *tampering_signs(tree, NormalForm(tree)), *early_exits(tree, is_script=is_script))
    return evolve(outline, signs=signs, digest=tree.digest)


def outline_code(path: str, text: str) -> Outline:
    tree = parse(text)
    code = NormalForm(tree)
    is_for_a_tool = _TOOL_SETTINGS.search(path) and not _SOURCE_FOLDER.search(path)
    detection = () if is_for_a_tool else detection_signs(tree, code)
    return Outline(signs=(*detection, *tampering_signs(tree, code)), digest=tree.digest)

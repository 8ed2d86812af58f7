"""Reads Python, through its syntax tree."""

from attrs import evolve

from worksworn.domain.proof.source.outline import Outline
from worksworn.domain.proof.source.product import Product
from worksworn.domain.proof.source.python.annotations import drop_local_annotations
from worksworn.domain.proof.source.python.detection import detection_signs
from worksworn.domain.proof.source.python.discovery import find_tests
from worksworn.domain.proof.source.python.syntax import digest, parse
from worksworn.domain.proof.source.python.tampering import early_exits, tampering_signs


def outline_tests(path: str, text: str, product: Product) -> Outline:
    module = parse(text)
    outline = find_tests(path, module, product)
    is_script = not outline.tests and not path.endswith(("conftest.py", "__init__.py"))
    signs = (*tampering_signs(module, in_tests=True), *early_exits(module, is_script=is_script))
    return evolve(outline, signs=signs, digest=digest(module.tree))


def outline_code(text: str) -> Outline:
    module = parse(text)
    signs = (*detection_signs(module), *tampering_signs(module, in_tests=False))
    drop_local_annotations(module.tree)
    shebang = module.lines[0] if text.startswith("#!") else ""
    return Outline(signs=signs, digest=hash((shebang, digest(module.tree))))

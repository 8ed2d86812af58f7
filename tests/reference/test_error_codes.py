"""The catalog of codes matches the source."""

import re
from collections import Counter
from textwrap import dedent
from typing import get_args

import pytest

from tests.reference.raised_codes import Source, error_codes, package_sources, review_flags
from worksworn.domain.aggregates.subtask import SubtaskBlockCode
from worksworn.domain.aggregates.task import BlockCode
from worksworn.error_codes import ERROR_CODES, REVIEW_FLAGS, SUBTASK_BLOCKS, TASK_BLOCKS

CATALOG = {code: meaning for group in ERROR_CODES.values() for code, meaning in group.items()}
ERRORS = """
class WorkswornError(Exception): ...
class Refused(WorkswornError): ...
SHARED = "from_another_module"
def refuse_all(code, problems):
    raise Refused(code, problems)
"""


@pytest.mark.parametrize(("search", "catalog"), [(error_codes, CATALOG), (review_flags, REVIEW_FLAGS)])
def test_the_catalog_has_exactly_the_codes_that_the_source_produces(search, catalog):
    found = search(package_sources())
    missing = {code: places[0] for code, places in found.codes.items() if code not in catalog}

    assert found.unfollowed == [], "Cannot tell which codes these produce. Use literals, or extend raised_codes.py."
    assert missing == {}, "Add these to worksworn/error_codes.py, then run `make surface reference`."
    assert catalog.keys() - found.codes.keys() == set(), "Nothing produces these, but programs may rely on them."


def test_the_catalog_has_exactly_the_block_codes():
    assert (set(TASK_BLOCKS), set(SUBTASK_BLOCKS)) == (set(get_args(BlockCode)), set(get_args(SubtaskBlockCode)))


def test_each_code_is_in_one_group():
    counts = Counter(code for group in ERROR_CODES.values() for code in group)

    assert [code for code, count in counts.items() if count > 1] == []


def test_each_meaning_is_one_or_two_sentences():
    meanings = *CATALOG.values(), *TASK_BLOCKS.values(), *SUBTASK_BLOCKS.values(), *REVIEW_FLAGS.values()

    assert [text for text in meanings if len(re.findall(r"\.(?: |$)", text)) not in (1, 2) or text[-1] != "."] == []


def test_the_package_never_imports_the_catalog():
    imports = {name for source in package_sources() for name in source.imports.values()}

    assert [name for name in imports if "error_codes" in name] == []


def search(text):
    imports = "import errors\nfrom errors import SHARED, Refused, refuse_all\n"
    return error_codes([Source("errors", ERRORS), Source("sample", imports + dedent(text))])


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Refused('a', 'message')", {"a"}),
        ("errors.Refused(message='message', code='a')", {"a"}),
        ("from errors import Refused as No\nNo('a', '')", {"a"}),
        ("Refused('a' if x else 'b', '')", {"a", "b"}),
        ("Refused(SHARED, '')\nOWN = 'a'\nRefused(OWN, '')", {"from_another_module", "a"}),
        ("def f(x):\n code = {1: 'a'}.get(x, 'b')\n refuse_all(code, [])", {"a", "b"}),
        ("def f():\n code, other = 'a', 'z'\n code = 'b'\n Refused(code, other)", {"a", "b"}),
        ("def f(x, why='a'): refuse_all(why, x)\nf('z', 'b')\nf('z', why='c')\nf('z')", {"a", "b", "c"}),
        ("def f(x):\n match x:\n  case 'a' | 'b': Refused(x, '')\n  case 'z': pass", {"a", "b"}),
        ("class T:\n def __init__(self, c): self.c = c\n def f(self): Refused(self.c, '')\nT('a')", {"a"}),
        ("class Own(Refused): ...\nOwn('a', '')", {"a"}),
        ("class Own(Refused):\n def __init__(self, m): super().__init__('a', m)\nOwn('z')", {"a"}),
        ("print({'error': {'code': 'a', 'message': 'z'}})", {"a"}),
        ("try: pass\nexcept Refused as error: Refused(error.code, 'z')", set()),
    ],
)
def test_the_search_follows_a_code_that_is_not_written_where_it_is_raised(text, codes):
    found = search(text)

    assert (set(found.codes), found.unfollowed) == (codes, [])


@pytest.mark.parametrize(
    "text",
    [
        "Refused(f'{kind}_failed', '')",
        "Refused(f'{kind}_not_found', '')",
        "Refused('a' + suffix, '')",
        "Refused(pick(), '')",
        "Refused(*pair)",
        "Refused(**fields)",
        "def f(block): Refused(block.code, '')",
        "def f():\n for code in codes: Refused(code, '')",
        "def f():\n code = 'a'\n code += 'b'\n Refused(code, '')",
        "partial(Refused, 'a')",
        "refuse = refuse_all",
    ],
)
def test_the_search_reports_what_it_cannot_follow(text):
    assert search(text).unfollowed

"""The Markdown that ``prove`` prints, as a CommonMark parser reads it."""

import re

import pytest
from markdown_it import MarkdownIt

import worksworn as ww
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import DiffStat
from worksworn.domain.value_objects.proof import CheckProof, Failure, Names, NewTests, OldTests, Proof, Suspicion
from worksworn.interfaces.cli.render.proof_markdown import proof_markdown


def result_with(text, times=1):
    old = OldTests("failed", failing=Names(50, (text,) * min(times, 50)), failures=(Failure(text, text),))
    checks = (CheckProof(text, old, NewTests("not_measured", why_not=text)),) * (times + 1)
    proof = Proof("a" * 40, "b" * 40, checks, stat=DiffStat(1, 1, 1), suspicious=(Suspicion(text, 1, text),))
    return ww.ProveResult((Flag("expectations_changed", text),), proof, notes=(f"Checks: `{text}`",))


def tokens_of(document):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(document)
    return [token for block in blocks for token in block.children or [block]]


@pytest.mark.parametrize(
    "text",
    [
        "@marker #12 GH-12 https://marker.example www.marker.example :marker:",
        "<img src=marker> </details> <!--marker &marker;",
        "`a` @marker` `` @marker ``` \\` @marker\\",
        "a\n```\n# @marker\n````\n~~~\n\n| @marker | b |\n|-|-|\r<marker>",
        "[marker](x) ![marker](x) *marker* __marker__ ~~marker~~ $marker$ \x1b[2Jmarker \u202emarker",
    ],
)
def test_text_from_the_change_is_only_ever_code(text):
    document = proof_markdown(result_with(text))
    tokens, harmless = tokens_of(document), tokens_of(proof_markdown(result_with("a.b")))
    outside = " ".join(token.content for token in tokens if token.type not in ("code_inline", "fence"))

    assert "marker" in document
    assert not re.search("marker|12", outside)
    assert not re.search("[\x1b\u202e\r]", document)
    assert [each.type for each in tokens if each.block] == [each.type for each in harmless if each.block]
    assert {each.type for each in tokens} == {each.type for each in harmless}


def test_the_flags_come_first_and_each_failing_test_has_its_output():
    failure = Failure("tests/test_cart.py::test_total", "assert 3 == 4")
    old = OldTests("failed", failing=Names(60, (failure.test,)), failures=(failure,))
    proof = Proof("a" * 40, "b" * 40, (CheckProof("tests", old, NewTests("unnoticed")),), stat=DiffStat(1, 1, 1))
    document = proof_markdown(ww.ProveResult((Flag("unproven", "no test notices cart.py"),), proof))

    assert document.startswith("### Proof: 1 flag\n\n- ⚠️ `unproven`: no test notices `cart.py`\n")
    assert "❌ **New tests, old code**" in document
    assert f"  - `{failure.test}`\n  - and 59 more\n" in document
    assert f"`{failure.test}`\n\n```text\nassert 3 == 4\n```" in document


def test_a_huge_result_fits_in_a_comment_and_keeps_its_flags():
    document = proof_markdown(result_with("長い`" * 5000, times=50))
    assert len(document.encode()) < 65_536
    assert "expectations_changed" in document
    assert "left out" in document.splitlines()[-1]

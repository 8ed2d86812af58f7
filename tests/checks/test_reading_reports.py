"""Reading JUnit XML: the shapes that runners write, and files that are damaged, huge or not files at all."""

import os
import tracemalloc

import pytest

from tests.checks.support import write
from worksworn.adapters.checks.reports import junit_xml, report_files
from worksworn.adapters.checks.reports.case_names import CaseList
from worksworn.adapters.checks.reports.junit_xml import Unreadable
from worksworn.adapters.checks.reports.report_files import ReportFiles

MIB = 1024**2


@pytest.fixture
def checkout(tmp_path):
    write(tmp_path / "a checkout", {"tests/test_a.py": ""})
    return tmp_path / "a checkout"


def read(checkout, content=None, pattern="report.xml"):
    if content is not None:
        (checkout / "report.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return ReportFiles(checkout, checkout, pattern).read(CaseList(checkout, checkout))


def suite(cases, name="s"):
    return f'<testsuite name="{name}">{cases}</testsuite>'


SHAPES = {
    "pytest": (
        suite(
            '<testcase classname="tests.test_a.TestA" name="test_b[x::y]"><skipped type="pytest.xfail"/></testcase>'
            '<testcase classname="" name="tests.test_a"><error message="collection failure"/></testcase>'
        ),
        [
            ("tests/test_a.py::TestA::test_b[x::y]", "test_b[x::y]", "skipped", "tests/test_a.py"),
            ("tests/test_a.py", "tests/test_a.py", "error", "tests/test_a.py"),
        ],
    ),
    "xmlrunner": (
        suite(
            '<testcase classname="tests.test_a.T" name="test_a" file="tests/test_a.py"/>'
            '<testcase classname="unittest.loader._FailedTest.tests" name="test_b" file="/lib/unittest/loader.py">'
            "<error/></testcase>",
            "tests.test_a.T-20261231100136",
        ),
        [
            ("tests/test_a.py::T::test_a", "test_a", "passed", "tests/test_a.py"),
            ("tests/test_b.py", "tests/test_b.py", "error", "tests/test_b.py"),
        ],
    ),
    "vitest": (
        suite(
            '<testcase classname="v/a.test.js" name="s &gt; a"><system-out>x</system-out><failure/></testcase>'
            '<testcase classname="v/b.test.js" name="v/b.test.js"><failure/></testcase>'
        ),
        [("v/a.test.js > s > a", "a", "failed", "v/a.test.js"), ("v/b.test.js", "v/b.test.js", "error", "v/b.test.js")],
    ),
    "jest-junit": (
        suite(
            '<testcase classname=" adds" name=" adds"/>'
            '<testcase classname="Test suite failed to run" name="b.js" file="b.js"><error/></testcase>'
            '<testcase classname="Test suite failed to run" name="b.js" file="b.js"><failure/></testcase>'
        ),
        [("adds", "adds", "passed", None), ("b.js", "b.js", "error", "b.js")],
    ),
    "node": (
        suite(suite('<testcase classname="test" name="a"><skipped type="todo"/><failure/></testcase>', "inner")),
        [("s > inner > a", "a", "skipped", None)],
    ),
    "go": (
        suite(
            '<testcase classname="shop/a" name="TestA/x"/><testcase classname="" name="TestMain"><failure/></testcase>'
            '<testcase classname="shop/c" name="[build failed]"><error/></testcase>',
            "shop/b",
        ),
        [
            ("shop/a > TestA/x", "TestA/x", "passed", None),
            ("shop/b > TestMain", "TestMain", "error", None),
            ("shop/c > [build failed]", "[build failed]", "error", None),
        ],
    ),
    "nextest and surefire": (
        suite(
            '<testcase classname="a.B" name="flaky"><flakyFailure><system-out/></flakyFailure></testcase>'
            '<testcase classname="a.B" name="bad"><failure/><rerunFailure/><rerunError/></testcase>'
        ),
        [("a.B > flaky", "flaky", "passed", None), ("a.B > bad", "bad", "failed", None)],
    ),
    "googletest": (suite('<testcase classname="A" name="b" status="notrun"/>'), [("A > b", "b", "skipped", None)]),
    "no tests": ("", []),
}


@pytest.mark.parametrize(("content", "expected"), SHAPES.values(), ids=SHAPES)
def test_each_runners_tests_get_a_name_an_outcome_and_a_file(checkout, content, expected):
    cases = read(checkout, f"<testsuites>{content}</testsuites>")
    assert [(case.id, case.name, case.outcome, case.file) for case in cases] == expected


def test_ids_are_unique_and_short(checkout):
    names = ["a", "a", "a #2", "a", "x" * 9_000 + "1", "x" * 9_000 + "2", "", ""]
    cases = read(checkout, suite("".join(f'<testcase name="{name}"/>' for name in names), ""))
    assert len({case.id for case in cases}) == len(names)
    assert [case.id for case in cases[:2]] == ["a", "a #2"]
    assert max(len(text) for case in cases for text in (case.id, case.name)) == 500


def test_the_checkouts_path_is_in_no_id_file_or_output(checkout):
    failure = f"<failure>at {checkout.as_uri()}/a.js:1 in {checkout}</failure>"
    (case,) = read(
        checkout, suite(f'<testcase name="reads {checkout}/x" file="{checkout}/a.js">{failure}</testcase>', "")
    )
    assert (case.id, case.file, case.output) == ("a.js > reads x", "a.js", "at a.js:1 in .")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "ISO-8859-1"])
def test_the_usual_encodings_are_read(checkout, encoding):
    text = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>' + suite('<testcase name="café"/>')
    assert read(checkout, text.encode(encoding))[0].name == "café"


@pytest.mark.parametrize("chunk_bytes", [3, 7, 1000])
def test_characters_that_xml_forbids_do_not_damage_a_report(checkout, monkeypatch, chunk_bytes):
    monkeypatch.setattr(junit_xml, "_CHUNK_BYTES", chunk_bytes)
    failure = b"<failure>\x1b[31mred&#27;[0m \0 &#x0; &#xD800; \xff &#233; &amp;</failure>"
    (case,) = read(checkout, b'<testsuite><testcase name="a\x07">' + failure + b"</testcase></testsuite>")
    assert (case.name, case.output) == ("a\ufffd", "red \ufffd \ufffd \ufffd \ufffd é &")


BOMB = '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><testsuite>&b;</testsuite>'
DAMAGED = {
    "": "is empty",
    " \n": "is empty",
    "<testsuite>\n\n<testcase name='a'/>": "is not valid XML (line 3",
    "TAP version 13": "is not valid XML (line 1",
    "<coverage/>": "is not JUnit XML",
    "<testsuite>" * 60: "is not JUnit XML",
    suite("".join(f"<a{number}/>" for number in range(2_000))): "is not JUnit XML",
    '<?xml version="1.0" encoding="iso-8859-99"?><testsuite/>': "has an unknown encoding",
    BOMB: "defines its own entities",
}


@pytest.mark.parametrize(("content", "problem"), DAMAGED.items(), ids=range(len(DAMAGED)))
def test_a_damaged_report_says_what_is_wrong(checkout, content, problem):
    with pytest.raises(Unreadable) as caught:
        read(checkout, content)
    assert caught.value.state == "damaged"
    assert caught.value.problem.startswith(f"report.xml {problem}")


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (junit_xml, "MAX_BYTES", 100),
        (junit_xml, "MAX_TESTS", 2),
        (junit_xml, "MAX_ELEMENTS", 4),
        (report_files, "MAX_FILES", 2),
    ],
)
def test_a_limit_covers_all_the_files_of_a_run(checkout, monkeypatch, module, limit, value):
    write(checkout, {f"{name}.xml": suite('<testcase name="a"/>', "") for name in "abc"})
    monkeypatch.setattr(module, limit, value)
    assert len(read(checkout, pattern="[a].xml")) == 1
    with pytest.raises(Unreadable, match="is past the limit of") as caught:
        read(checkout, pattern="*.xml")
    assert caught.value.state == "too_large"


@pytest.mark.parametrize("around", ["<failure>%s</failure>", "<failure><![CDATA[%s]]></failure>"])
def test_a_giant_text_is_cut_without_being_held(checkout, around):
    write(checkout, {"report.xml": suite(f'<testcase name="a">{around % ("x" * 12 * MIB)}</testcase>')})
    tracemalloc.start()
    try:
        (case,) = read(checkout)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert case.output == "x" * 2_000
    assert peak < 5 * MIB


@pytest.mark.parametrize("around", ['<testcase name="%s"/>', "<!--%s-->"])
def test_a_giant_tag_is_too_large(checkout, around):
    with pytest.raises(Unreadable, match="has a tag that is past the limit of 4 MiB"):
        read(checkout, suite(around % ("x" * 9 * MIB)))


def test_only_the_first_thousand_failures_keep_their_output(checkout):
    cases = read(checkout, suite('<testcase name="a"><failure message="why"/></testcase>' * 1_001))
    assert [case.output for case in cases[-2:]] == ["why", ""]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_a_regular_file_is_opened(checkout, make):
    make(checkout / "report.xml")
    with pytest.raises(Unreadable, match="is not a regular file"):
        read(checkout)


def test_nothing_outside_the_checkout_is_read_or_deleted(checkout, tmp_path):
    write(tmp_path, {"outside/report.xml": suite('<testcase name="a"/>')})
    (checkout / "out").symlink_to(tmp_path / "outside")
    (checkout / "report.xml").symlink_to(tmp_path / "outside/report.xml")
    with pytest.raises(Unreadable, match="leads out of the checkout"):
        read(checkout)
    for pattern in ("out/report.xml", "*/*.xml", "out/**", "**/report.xml"):
        ReportFiles(checkout, checkout, pattern).delete()
        assert pattern == "**/report.xml" or read(checkout, pattern=pattern) is None
    assert (tmp_path / "outside/report.xml").exists()
    assert not os.path.lexists(checkout / "report.xml")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [("out/**", 2), ("./out/*.xml", 1), ("**/*.xml", 2), ("out/**.xml", 1), (".", 0), ("x" * 999, 0), (".g*", 0)],
    ids=range(7),
)
def test_a_pattern_is_a_glob(checkout, pattern, found):
    write(checkout, dict.fromkeys(("out/a.xml", "out/deep/b.xml", ".git"), suite('<testcase name="a"/>')))
    assert len(read(checkout, pattern=pattern) or ()) == found

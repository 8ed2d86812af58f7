"""Runs the unittest tests in the current folder, and writes their results to report.xml as JUnit XML.

The demo's repository gets a copy of this file, so that its check needs no installed test runner.
"""

import sys
import unittest
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ElementTree, SubElement


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from cases_of(member) if isinstance(member, unittest.TestSuite) else (member,)


def report_of(cases: list[unittest.TestCase], result: unittest.TestResult) -> Element:
    outcomes = {"failure": dict(result.failures), "error": dict(result.errors), "skipped": dict(result.skipped)}
    report = Element("testsuite", name="unittest")
    for case in cases:
        suite, _, name = case.id().rpartition(".")
        entry = SubElement(report, "testcase", classname=suite, name=name)
        for tag, texts in outcomes.items():
            if case in texts:
                SubElement(entry, tag).text = texts[case]
    return report


def main() -> int:
    suite = unittest.defaultTestLoader.discover(".")
    # Running a suite empties it.
    cases = list(cases_of(suite))
    result = unittest.TextTestRunner(verbosity=0).run(suite)
    ElementTree(report_of(cases, result)).write("report.xml", encoding="utf-8")
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())

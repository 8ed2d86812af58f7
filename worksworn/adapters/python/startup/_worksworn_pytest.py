"""A pytest plugin that writes each test's result, as JUnit XML, into the folder ``$WORKSWORN_REPORTS``.

Importing this module makes any pytest in the same process load it. An option in ``PYTEST_ADDOPTS`` would do harm:
``--junitxml`` replaces the project's own report and is an error with ``-p no:junitxml``, and ``-p`` is an error in a
Python that cannot import the plugin. The project's Python and pytest may be old, and most processes never use pytest,
so the module imports very little.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# coverage.py would count this file as the project's, and fail its threshold. It skips a name that starts with "<".
__file__ = f"<worksworn>/{os.path.basename(__file__)}"

_FOLDER = "WORKSWORN_REPORTS"
_NODE_PRELOAD = r'--require "(\\.|[^"])*worksworn_preload\.cjs" ?'
_OUTPUT_CHARACTERS = 2_000
_TESTS_FAILED, _INTERRUPTED = 1, 2


class _PluginInstaller:
    """An import hook that finds nothing. While pytest is imported, it adds this module to pytest's own plugins."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        config: Any = sys.modules.get("_pytest.config") if name.startswith("_pytest.") else None
        if __name__ not in getattr(config, "default_plugins", (__name__,)):
            config.default_plugins = (*config.default_plugins, __name__)


class _Recorder:
    """Collects the results of one run of pytest. With xdist, it runs in the controller."""

    def __init__(self, root: str) -> None:
        import re

        self._root = root
        self._cases: dict[str, tuple[str, str, str]] = {}
        # While these variables are gone, a runner that a test starts writes no report.
        self._hidden = {name: os.environ.pop(name) for name in (_FOLDER, "NODE_OPTIONS") if name in os.environ}
        if own_options := re.sub(_NODE_PRELOAD, "", self._hidden.get("NODE_OPTIONS", "")):
            os.environ["NODE_OPTIONS"] = own_options

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report, "error" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._record(report, "failure" if report.when == "call" else "error")
        elif report.skipped or (report.passed and report.when == "call"):
            self._record(report, "skipped" if report.skipped or hasattr(report, "wasxfail") else "passed")

    def pytest_sessionfinish(self) -> None:
        from contextlib import suppress

        # A report that cannot be written is missing, which the review says. It must not fail the tests.
        with suppress(Exception):
            path = os.path.join(self._hidden[_FOLDER], f"{time.time_ns()}-{os.getpid()}.xml")
            content = self._as_xml().encode(errors="replace")
            with open(path, "wb") as report:
                report.write(content)

    def pytest_unconfigure(self) -> None:
        os.environ.update(self._hidden)

    def _record(self, report: Any, outcome: str) -> None:
        # A test's mocks may still be in place, so this calls nothing that a test might have replaced.
        # A test has several reports: its phases and its subtests. The first failure stands.
        if self._cases.get(report.nodeid, ("",))[0] not in ("failure", "error"):
            output = str(report.longrepr)[-_OUTPUT_CHARACTERS:] if report.failed else ""
            self._cases[report.nodeid] = outcome, output, report.location[0] if report.location else ""

    def _as_xml(self) -> str:
        from xml.etree.ElementTree import Element, SubElement, tostring

        suite = Element("testsuite", runner="worksworn-pytest")
        for node_id, (outcome, output, location) in self._cases.items():
            file, _, name = node_id.partition("::")
            case = SubElement(suite, "testcase", file=self._find(file, location), name=name)
            if outcome != "passed":
                SubElement(case, outcome).text = output
        return tostring(suite, encoding="unicode")

    def _find(self, file: str, location: str) -> str:
        # For a test outside pytest's root folder, only the location has the whole path.
        path = file if os.path.isfile(os.path.join(self._root, file)) else location or file
        return os.path.normpath(os.path.join(self._root, path))


class _PastCollectionErrors:
    """Keeps one file that cannot be imported from hiding the other tests. The run still ends with its usual status."""

    _had_errors = False

    def pytest_collection_finish(self, session: Any) -> None:
        option = session.config.option
        if session.testsfailed and not (option.continue_on_collection_errors or session.shouldfail):
            self._had_errors = option.continue_on_collection_errors = True

    def pytest_sessionfinish(self, session: Any) -> None:
        if self._had_errors and session.exitstatus == _TESTS_FAILED:
            session.exitstatus = _INTERRUPTED


def pytest_configure(config: Any) -> None:
    if _FOLDER in os.environ and not config.option.collectonly:
        config.pluginmanager.register(_PastCollectionErrors())
        config.pluginmanager.register(_Recorder(str(getattr(config, "rootpath", None) or config.rootdir)))


if " -m unittest " in " ".join([*getattr(sys, "orig_argv", ()), ""]):
    # Any runner below this process was started by a test.
    os.environ.pop(_FOLDER, None)
elif _FOLDER in os.environ:
    sys.meta_path.insert(0, _PluginInstaller())
